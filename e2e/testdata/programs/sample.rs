struct Pair {
    left: i32,
    right: i32,
}

fn add(a: i32, b: i32) -> i32 {
    let total = a + b; // @add
    total
}

fn main() {
    let count = 3;
    let big = "x".repeat(200_000) + "end";
    let pair = Pair { left: 11, right: 22 };
    let mut result = add(count, 4); // @call
    result = add(result, 10); // @again
    println!("result {result} {:?}", std::env::args().skip(1).collect::<Vec<_>>()); // @print

    let mut keep_going: i32 = 1;
    keep_going *= 1;
    while keep_going != 0 { result ^= 1 } // @loop
    std::process::exit(7 + (big.len() as i32 + pair.left + pair.right + result) * 0);
}
