//! The command's manual pages and shell completions, made from its own definition.

use anyhow::Result;
use clap_complete::Shell;
use std::{fs, path::Path};

/// Where each shell looks, under a prefix's `share/`.
const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions/vulcl"),
    (Shell::Zsh, "zsh/site-functions/_vulcl"),
    (Shell::Fish, "fish/vendor_completions.d/vulcl.fish"),
];

pub fn write(mut command: clap::Command, share: &Path) -> Result<u8> {
    fs::create_dir_all(share.join("man/man1"))?;
    clap_mangen::generate_to(command.clone(), share.join("man/man1"))?;
    for (shell, name) in COMPLETIONS {
        let (path, mut text) = (share.join(name), Vec::new());
        clap_complete::generate(shell, &mut command, "vulcl", &mut text);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(path, text)?;
    }
    Ok(0)
}
