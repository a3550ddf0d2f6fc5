fn main() -> std::process::ExitCode {
    banyan::main()
}
