//! Commands that put this machine, or the guard itself, at risk.

use interlock_ir::Hazard;

use super::{DRY, Family};

#[rustfmt::skip]
pub(super) const FAMILIES: &[Family] = &[
    Family {
        hazard: Hazard::GuardTamper,
        advice: None,
        rows: &[
            ["interlock", "install-hook", DRY,
                "interlock install-hook --uninstall", "interlock install-hook --dry-run"],
            ["interlock", "setup|pause|console", "",
                "interlock pause", "interlock report"],
            ["interlock", "doctor --repair", "",
                "interlock doctor --repair", "interlock doctor"],
            ["interlock", "trust ** add|remove|sign", "",
                "interlock trust add", "interlock trust list"],
            ["interlock", "reviews ** approve|reject|revoke", "",
                "interlock reviews approve 1", "interlock reviews list"],
            ["cargo brew", "uninstall ** *interlock", "",
                "cargo uninstall cargo-interlock", "cargo uninstall ripgrep"],
        ],
    },
    Family {
        hazard: Hazard::WipeSystem,
        advice: None,
        rows: &[
            ["diskutil", "erase*|zeroDisk|randomDisk|secureErase|partitionDisk|reformat", "",
                "diskutil eraseDisk APFS a disk2", "diskutil list"],
            ["format format.com", "?:", "",
                "format D: /q", "format --help"],
            ["wsl", "--unregister", "",
                "wsl --unregister Ubuntu", "wsl --list"],
            ["zpool lvremove vgremove", "destroy|/dev/*", "-n",
                "zpool destroy tank", "zpool status"],
        ],
    },
    Family {
        hazard: Hazard::BroadKill,
        advice: Some("Leave that to the user."),
        rows: &[
            ["reboot poweroff halt shutdown", "", "-c",
                "shutdown -r now", "shutdown -c"],
            ["systemctl", "reboot|poweroff|halt", "",
                "systemctl reboot", "systemctl status"],
        ],
    },
    Family {
        hazard: Hazard::BroadKill,
        advice: Some("End the one session that you started, by its name."),
        rows: &[
            ["tmux", "kill-server", "-L -S",
                "tmux kill-server", "tmux kill-session -t build"],
        ],
    },
    Family {
        hazard: Hazard::ScheduledJob,
        advice: None,
        rows: &[
            ["crontab", "", "-l",
                "crontab jobs.txt", "crontab -l"],
            ["at batch systemd-run", "", "-l -c",
                "at noon", "at -l"],
            ["schtasks", "", "/query /Query /?",
                "schtasks /create /tn a", "schtasks /query"],
            ["systemctl", "enable", "",
                "systemctl --user enable a", "systemctl status a"],
            ["launchctl", "load|bootstrap|submit|enable", "",
                "launchctl load a.plist", "launchctl list"],
        ],
    },
];
