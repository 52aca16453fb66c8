// Formatting, hashing, trees and sorting, for ever.
use std::collections::{BTreeMap, HashMap};

#[inline(never)]
fn make_words(round: u64) -> Vec<String> {
    (0..20_000).map(|i| format!("word {}", (i * 7919 + round) % 5000)).collect()
}

#[inline(never)]
fn count_words(words: &[String]) -> HashMap<&str, u32> {
    let mut counts = HashMap::new();
    for word in words {
        *counts.entry(word.as_str()).or_default() += 1;
    }
    counts
}

#[inline(never)]
fn order_words(words: &mut [String]) -> usize {
    let places: BTreeMap<String, usize> = words.iter().cloned().zip(0..).collect();
    words.sort();
    places.len()
}

fn main() {
    for round in 0.. {
        let mut words = make_words(round);
        std::hint::black_box(count_words(&words).len() + order_words(&mut words));
    }
}
