// A C++ library that leaves 100,000 bytes from new[], 1,024 from an aligned new, and 7,777 from
// before its first call.

#include <cstdlib>
#include <vector>

struct alignas(128) Tile {
    char bytes[1024];
};

void *volatile kept = std::malloc(7777);

namespace store {
struct Table {
    __attribute__((noinline)) void add_row(int size) { kept = new char[size]; }
    __attribute__((noinline)) void add_tile() { kept = new Tile; }
};
}

extern "C" void fill_store() {
    store::Table table;
    for (int row = 0; row < 100; row++) {
        std::vector<int> scratch(row);
        table.add_row(1000);
    }
    table.add_tile();
    kept = nullptr;
}
