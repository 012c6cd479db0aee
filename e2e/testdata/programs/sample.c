#include <stdio.h>
#include <string.h>

volatile int keep_going = 1;
int touched = 0;
char text[200004];

struct pair { int left, right; };

int touch(void) { return ++touched > 0; }

int add(int a, int b) {
    int total = a + b; // @add
    return total;
}

int main(int argc, char **argv) {
    int count = 3;
    char *big = strcat(memset(text, 'x', 200000), "end");
    struct pair pair = {11, 22};
    int result = add(count, 4); // @call
    result = add(result, 10); // @again
    printf("result %d", result); // @print

    for (int i = 1; i < argc; i++) printf(" [%s]", argv[i]);
    puts("");
    fflush(stdout);
    long spins = 0;
    while (keep_going) spins++; // @loop
    return 7 + (big[0] + pair.left) * 0;
}
