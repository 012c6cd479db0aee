#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) printf("[%s]", argv[i]);
    puts("");
    fflush(stdout);
    fprintf(stderr, "%s stdin %d leaked %d\n", getenv(getenv("NAME")), getchar(), getenv("SLUICE_WORD_0") != NULL);
    return 0;
}
