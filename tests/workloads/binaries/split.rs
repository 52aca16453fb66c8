// heavy 75%, light 25%.
mod engine {
    pub struct Mixer(pub u64);

    impl Mixer {
        #[inline(always)]
        fn stir(&mut self, steps: u64) {
            for _ in 0..steps {
                self.0 = self.0.wrapping_mul(self.0).wrapping_add(7);
            }
        }

        #[inline(never)]
        pub fn heavy(&mut self) {
            self.stir(300_000)
        }

        #[inline(never)]
        pub fn light(&mut self) {
            self.stir(100_000)
        }
    }
}

fn main() {
    let start = std::time::Instant::now();
    let mut mixer = engine::Mixer(std::env::args().count() as u64);
    while start.elapsed().as_millis() < 400 {
        mixer.heavy();
        mixer.light();
    }
    println!("{}", mixer.0);
}
