#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

volatile int going = 1;
int rounds = 0;
char flood[100000];

void tick(const char *path) {
    int step = 1;
    FILE *file = fopen(path, "a"); // @tick
    fputc('.', file);
    fclose(file);
    rounds += step;
}

int main(int argc, char **argv) {
    printf("stdin %d env %s", getchar() != EOF, getenv("ODD") ? getenv("ODD") : "");
    for (int i = 2; i < argc; i++) printf(" [%s]", argv[i]);
    puts("");
    while (going) {
        tick(argv[1]);
        if (strcmp(argv[argc - 1], "flood") == 0) puts(memset(flood, '~', sizeof flood - 1));
        else usleep(10000);
    }
    return 7;
}
