//! Whether a command could start, judged without running it.

use std::env;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use crate::diagnostic::{Diagnostic, Result};

/// The words that can start a command line without being programs.
const SHELL_WORDS: [&str; 22] = [
    ".", ":", "case", "cd", "command", "eval", "exec", "exit", "export", "for", "if", "kill",
    "read", "set", "trap", "type", "ulimit", "umask", "unset", "until", "wait", "while",
];
const INTERPRETERS: [&str; 6] = ["python", "python3", "sh", "bash", "node", "Rscript"];

fn can_run(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}

/// The file that a shell in `folder` would run for `name`.
pub fn find_program(name: &str, folder: &Path) -> Option<PathBuf> {
    let search = if name.contains('/') { ".".into() } else { env::var_os("PATH")? };
    let candidate = |directory| folder.join(directory).join(name).components().collect();
    env::split_paths(&search).map(candidate).find(|path: &PathBuf| can_run(path))
}

/// Fails if the program that a command line starts with is missing, or the script that it is to
/// interpret. Whatever takes a shell to understand passes.
pub fn check_command(line: &str, folder: &Path) -> Result<()> {
    if line.trim().is_empty() {
        return Err(Diagnostic::error("the command is empty"));
    }
    let is_plain = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "./_-+".contains(c));
    let mut words =
        line.trim().lines().take(1).flat_map(str::split_whitespace).take_while(is_plain);
    let Some(program) = words.next().filter(|word| !SHELL_WORDS.contains(word)) else {
        return Ok(());
    };
    if find_program(program, folder).is_none() {
        let error = |why: &str| Diagnostic::error(format!("the program `{program}` {why}"));
        return Err(match (program.contains('/'), folder.join(program).is_file()) {
            (true, true) => error("is not executable").hint(format!("run `chmod +x {program}`")),
            (true, false) => error("does not exist").hint("paths start at the project's folder"),
            (false, true) => error("is not on the PATH").hint(format!("write `./{program}`")),
            (false, false) => error("is not on the PATH"),
        });
    }
    let script = words.next().filter(|it| INTERPRETERS.contains(&program) && !it.starts_with('-'));
    match script.filter(|script| !folder.join(script).exists()) {
        Some(script) => Err(Diagnostic::error(format!("the script `{script}` does not exist"))
            .hint("paths start at the project's folder")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_plainly_missing_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.sh"), "").unwrap();
        let check = |line| check_command(line, folder.path()).err().map(|error| error.to_string());
        for fine in ["sh a.sh", "sh -c x", "cd x && ./y", "A=1 nope", "$TOOL x", "f() { :; }; f"] {
            assert_eq!(check(fine), None);
        }
        for (line, fault) in [
            (" ", "is empty"),
            ("no-such-program x", "is not on the PATH"),
            ("a.sh", "write `./a.sh`"),
            ("./a.sh", "chmod +x"),
            ("./b.sh", "does not exist"),
            ("sh b.sh", "the script `b.sh` does not exist"),
        ] {
            assert!(check(line).unwrap().contains(fault), "{line}");
        }
    }
}
