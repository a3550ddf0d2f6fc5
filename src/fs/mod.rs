//! Files that several processes share. A reader sees a whole old file or a whole new one, and
//! every error names its path.

#[cfg(debug_assertions)]
pub mod fault;
mod lock;
mod read;
mod stamp;
mod write;

pub use lock::Lock;
pub use read::{decode, read_bytes, read_if_present, read_text, resolve};
pub use stamp::Stamp;
pub use write::{
    STAGED, append, create, create_dir, edit, edit_after, is_staged, leftovers, remove, rename,
    replace, replace_all, replace_unsynced, replace_with_copy, replace_with_link,
    replace_with_mode,
};

pub const MIB: u64 = 1024 * 1024;

/// Names to try for a new file: `stem.md`, `stem-2.md` and so on.
pub fn numbered(stem: &str, extension: &str) -> impl Iterator<Item = String> {
    let later = (2u64..).map(move |number| format!("{stem}-{number}.{extension}"));
    std::iter::once(format!("{stem}.{extension}")).chain(later)
}
