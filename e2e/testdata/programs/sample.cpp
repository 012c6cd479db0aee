#include <iostream>
#include <map>
#include <string>

volatile int keep_going = 1;
int touched = 0;

struct Pair { int left, right; };

int touch() { return ++touched > 0; }

int add(int a, int b) {
    int total = a + b; // @add
    return total;
}

int main(int argc, char **argv) {
    int count = 3;
    std::string big = std::string(200000, 'x') + "end";
    Pair pair{11, 22};
    int result = add(count, 4); // @call
    result = add(result, 10); // @again
    std::cout << "result " << result; // @print

    for (int i = 1; i < argc; i++) std::cout << " [" << argv[i] << "]";
    std::cout << std::endl;
    long spins = 0;
    while (keep_going) spins++; // @loop
    return 7 + pair.left * 0;
}
