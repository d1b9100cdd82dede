//! The wrappers and their options. To teach Interlock another, add a row.

use crate::getopt::lists;

/// What a wrapper does besides starting a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Nothing that changes which program runs, or with which arguments.
    Plain,
    /// It runs the command as another user.
    OtherUser,
    /// It adds arguments from its input.
    Xargs,
    /// It finds the program in a package, which it may download.
    Package,
}

/// Where the command is among a wrapper's operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// After this many operands of the wrapper's own.
    After(usize),
    /// After any assignments.
    Env,
    /// After a file and any more options.
    AfterFile,
    /// The operands are joined and given to a shell.
    Joined,
    /// The operands name a user, unless `-u` does.
    Su,
}

/// Wrappers that take their arguments alike. Each string is a list with spaces between its items.
pub(super) struct Wrapper {
    names: &'static str,
    pub kind: Kind,
    pub layout: Layout,
    /// Options that take no value.
    flags: &'static str,
    /// Options with which it starts nothing.
    pub queries: &'static str,
    /// Options whose value is text.
    valued: &'static str,
    /// Options whose value is a script for a shell.
    pub scripts: &'static str,
    /// Options whose value is the folder that the command starts in.
    pub dirs: &'static str,
    /// Options whose value is a file that is read.
    pub reads: &'static str,
    /// Options whose value is a file that is written.
    pub writes: &'static str,
    /// Whether it starts a shell when it is given no command.
    pub defaults_to_shell: bool,
}

impl Wrapper {
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        WRAPPERS.iter().find(|row| lists(row.names, name))
    }

    pub(super) fn takes_value(&self, option: &str) -> bool {
        [
            self.valued,
            self.scripts,
            self.dirs,
            self.reads,
            self.writes,
        ]
        .iter()
        .any(|names| lists(names, option))
    }

    pub(super) fn knows(&self, option: &str) -> bool {
        lists(self.flags, option) || lists(self.queries, option) || self.takes_value(option)
    }
}

const PLAIN: Wrapper = Wrapper {
    names: "",
    kind: Kind::Plain,
    layout: Layout::After(0),
    flags: "",
    queries: "",
    valued: "",
    scripts: "",
    dirs: "",
    reads: "",
    writes: "",
    defaults_to_shell: false,
};

const WRAPPERS: &[Wrapper] = &[
    Wrapper {
        names: "builtin nohup unbuffer chronic busybox noglob valgrind torsocks coproc",
        ..PLAIN
    },
    Wrapper {
        names: "command",
        flags: "-p",
        queries: "-v -V",
        ..PLAIN
    },
    Wrapper {
        names: "exec",
        flags: "-c -l",
        valued: "-a",
        ..PLAIN
    },
    Wrapper {
        names: "env cross-env",
        layout: Layout::Env,
        flags: "-i -0 -v --ignore-environment --null --debug",
        valued: "-u -a --unset --argv0",
        scripts: "-S --split-string",
        dirs: "-C --chdir",
        ..PLAIN
    },
    Wrapper {
        names: "time",
        flags: "-p -v -a -q -l --portability --verbose --append --quiet",
        valued: "-f --format",
        writes: "-o --output",
        ..PLAIN
    },
    Wrapper {
        names: "timeout gtimeout",
        layout: Layout::After(1),
        flags: "-v -f -p --verbose --foreground --preserve-status",
        valued: "-s -k --signal --kill-after",
        ..PLAIN
    },
    Wrapper {
        names: "nice",
        flags: "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9",
        valued: "-n --adjustment",
        ..PLAIN
    },
    Wrapper {
        names: "ionice",
        flags: "-t --ignore",
        valued: "-c -n -p --class --classdata --pid",
        ..PLAIN
    },
    Wrapper {
        names: "stdbuf",
        valued: "-i -o -e --input --output --error",
        ..PLAIN
    },
    Wrapper {
        names: "setsid",
        flags: "-c -f -w --ctty --fork --wait",
        ..PLAIN
    },
    Wrapper {
        names: "strace ltrace",
        flags: "-c -f -i -q -r -t -T -v -y",
        valued: "-a -e -p -s -u -P",
        writes: "-o --output",
        ..PLAIN
    },
    Wrapper {
        names: "caffeinate",
        flags: "-d -i -m -s -u",
        valued: "-t -w",
        ..PLAIN
    },
    Wrapper {
        names: "xvfb-run",
        flags: "-a -l --auto-servernum --listen-tcp",
        valued: "-e -f -n -p -s -w --error-file --auth-file --server-num --server-args --wait",
        ..PLAIN
    },
    Wrapper {
        names: "proxychains",
        flags: "-q",
        valued: "-f",
        ..PLAIN
    },
    Wrapper {
        names: "dotenv",
        valued: "-e -f -c -v",
        ..PLAIN
    },
    Wrapper {
        names: "taskset chrt",
        layout: Layout::After(1),
        flags: "-a -b -c -f -i -o -r --cpu-list --batch --fifo --idle --other --rr",
        ..PLAIN
    },
    Wrapper {
        names: "chroot",
        layout: Layout::After(1),
        valued: "--userspec --groups",
        defaults_to_shell: true,
        ..PLAIN
    },
    Wrapper {
        names: "flock",
        layout: Layout::AfterFile,
        flags: "-s -x -e -u -n -o -F --shared --exclusive --unlock --nonblock --nb --close --no-fork --verbose",
        valued: "-w -E --timeout --wait --conflict-exit-code",
        scripts: "-c --command",
        ..PLAIN
    },
    Wrapper {
        names: "script",
        layout: Layout::AfterFile,
        flags: "-a -e -f -q --append --return --flush --quiet",
        scripts: "-c --command",
        defaults_to_shell: true,
        ..PLAIN
    },
    Wrapper {
        names: "watch",
        layout: Layout::Joined,
        flags: "-b -c -d -e -g -p -t --beep --color --differences --errexit --chgexit --precise --no-title",
        valued: "-n --interval",
        ..PLAIN
    },
    Wrapper {
        names: "sudo doas pkexec run0",
        kind: Kind::OtherUser,
        layout: Layout::Env,
        flags: "-A -b -E -H -i -k -n -P -S -s --preserve-env --login --non-interactive --stdin --shell",
        valued: "-u -g -p -C -h -r -t -T -U --user --group --prompt --host",
        dirs: "-D --chdir",
        defaults_to_shell: true,
        ..PLAIN
    },
    Wrapper {
        names: "su runuser",
        kind: Kind::OtherUser,
        layout: Layout::Su,
        flags: "-l -m -p --login --preserve-environment",
        valued: "-u -s -g -G --user --shell --group",
        scripts: "-c --command",
        defaults_to_shell: true,
        ..PLAIN
    },
    Wrapper {
        names: "xargs",
        kind: Kind::Xargs,
        flags: "-0 -i -o -p -r -t -x --null --replace --no-run-if-empty --verbose --exit",
        valued: "-I -J -n -P -L -d -s -E --max-args --max-procs --max-chars --delimiter",
        reads: "-a --arg-file",
        ..PLAIN
    },
    Wrapper {
        names: "parallel",
        kind: Kind::Xargs,
        flags: "-0 -k --null --keep-order",
        valued: "-j -I -n --jobs",
        reads: "-a --arg-file",
        ..PLAIN
    },
    Wrapper {
        names: "npx pnpx bunx uvx",
        kind: Kind::Package,
        flags: "-y -q --yes --no --no-install --quiet",
        valued: "-p --package --from --with --python",
        scripts: "-c --call",
        ..PLAIN
    },
];
