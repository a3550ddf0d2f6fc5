//! Files that several processes share. A reader sees a whole old file or a whole new one, and
//! every error names its path.

mod lock;
mod read;
mod write;

pub use lock::Lock;
pub use read::{decode, read_bytes, read_if_present, read_text, resolve};
pub use write::{append, create, create_dir, edit, edit_after, rename, replace, replace_all};

pub const MIB: u64 = 1024 * 1024;
