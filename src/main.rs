use dabble::template::Metered;
use mimalloc::MiMalloc;

#[global_allocator]
static ALLOCATOR: Metered<MiMalloc> = Metered(MiMalloc);

fn main() {
    dabble::cli::main()
}
