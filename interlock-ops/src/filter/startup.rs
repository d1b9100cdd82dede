//! The start-up files with which bash and zsh start themselves again, behind the filter.

use std::path::{Path, PathBuf};

/// Where bash takes itself for the first shell of a remote session, as it does on a socket or
/// under ssh, it reads `~/.bashrc` in place of `BASH_ENV`.
pub(super) const FIXED_VARIABLES: &[(&str, &str)] = &[("SHLVL", "1")];

/// A shell that reads a start-up file even for `-c`.
pub(crate) struct Shell {
    pub program: &'static str,
    /// The variable that leads it to the file.
    pub variable: &'static str,
    /// What that variable names.
    target: Target,
    pub(super) file: &'static str,
    /// The end of the file, in which `FILTER` stands for the filter's command line.
    body: &'static str,
}

enum Target {
    File,
    Folder,
}

// A shell that was given no `-c` is a script that some other shell started. Its output may be
// meant for a file or a program, so it only reads the user's own start-up file.
pub(crate) const SHELLS: &[Shell] = &[
    Shell {
        program: "bash",
        variable: "BASH_ENV",
        target: Target::File,
        file: "bash-env",
        body: r#"if [ -n "${BASH_EXECUTION_STRING+set}" ]; then
    if shopt -q login_shell; then
        exec FILTER -- "$BASH" -lc "$BASH_EXECUTION_STRING" "$0" "$@"
    else
        exec FILTER -- "$BASH" -c "$BASH_EXECUTION_STRING" "$0" "$@"
    fi
    exit 127
elif [ -n "${BASH_ENV-}" ]; then
    eval "if [ -r \"$BASH_ENV\" ]; then . \"$BASH_ENV\"; fi"
fi
"#,
    },
    Shell {
        program: "zsh",
        variable: "ZDOTDIR",
        target: Target::Folder,
        file: ".zshenv",
        body: r#"if [[ -n ${ZSH_EXECUTION_STRING+set} ]]; then
    interlock_shell=(zsh)
    [[ ${ZSH_ARGZERO:t} == zsh* ]] && interlock_shell=("$ZSH_ARGZERO")
    [[ -o login ]] && interlock_shell+=(-l)
    exec FILTER -- "${interlock_shell[@]}" -c "$ZSH_EXECUTION_STRING" "$ZSH_ARGZERO" "$@"
    exit 127
elif [[ -r ${ZDOTDIR:-$HOME}/.zshenv ]]; then
    source "${ZDOTDIR:-$HOME}/.zshenv"
fi
"#,
    },
];

impl Shell {
    /// The value of its variable, for a start-up file in this folder.
    pub(super) fn value(&self, dir: &Path) -> PathBuf {
        match self.target {
            Target::File => dir.join(self.file),
            Target::Folder => dir.into(),
        }
    }

    /// Its start-up file. `own` gives the user's own value of a variable.
    pub(super) fn script<'v>(
        &self,
        filter: &[&str],
        own: impl Fn(&str) -> Option<&'v str>,
    ) -> String {
        let mut text = String::from(
            "# Written by `interlock install-hook`. It runs the command behind the filter that masks secrets.\n\
             # The command gets your own variables back, so that no shell inside it is filtered again.\n",
        );
        for Self { variable, .. } in SHELLS {
            text += &match own(variable) {
                Some(value) => format!("export {variable}={}\n", quote(value)),
                None => format!("unset {variable}\n"),
            };
        }
        let filter: Vec<_> = filter.iter().copied().map(quote).collect();
        text + &self.body.replace("FILTER", &filter.join(" "))
    }
}

fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
