#include <stdio.h>

struct { int slots[4]; int balance; } account = {{0}, 100};

void fill(int n) {
    int *slot = account.slots;
    for (int i = 0; i <= n; i++)
        slot[i] = -1; // @writer
}

int main(void) {
    fill(2);
    fill(4);
    int seen = account.balance;
    printf("balance %d\n", seen); // @seen
    return seen != 100;
}
