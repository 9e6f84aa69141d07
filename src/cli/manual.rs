//! Keeps `docs/cli.md` in step with the arguments.

use clap::CommandFactory;

/// One table row for each argument that a command itself declares.
fn rows(command: &clap::Command, skipped: &[String]) -> Vec<String> {
    let row = |argument: &clap::Arg| {
        let short = argument.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
        let values: Vec<_> = argument
            .get_possible_values()
            .iter()
            .map(|value| value.get_name().to_owned())
            .collect();
        let values = (argument.get_action().takes_values() && !values.is_empty())
            .then(|| format!(": {}", values.join(", ")));
        let help = argument.get_help().map(ToString::to_string).unwrap_or_default();
        let variable =
            argument.get_env().map(|name| format!("`{}`", name.display())).unwrap_or_default();
        let default = argument.get_default_values().first();
        let default = default.filter(|_| argument.get_action().takes_values());
        let default = default.map(|value| format!(" [default: {}]", value.display()));
        let [values, default] = [values, default].map(Option::unwrap_or_default);
        let name = format!("{short}{argument}").replace('|', "\\|");
        format!("| `{name}` | {help}{values}{default} | {variable} |")
    };
    let shown = command.get_arguments().filter(|argument| {
        !argument.is_hide_set() && !["help", "version"].contains(&argument.get_id().as_str())
    });
    shown.map(row).filter(|row| !skipped.contains(row)).collect()
}

fn manual() -> String {
    let mut root = super::args::Cli::command().disable_help_subcommand(true);
    root.build();
    let table = |rows: &[String]| match rows {
        [] => String::new(),
        rows => {
            format!("\n| Option | Meaning | Variable |\n| --- | --- | --- |\n{}\n", rows.join("\n"))
        }
    };
    let mut global = rows(&root, &[]);
    global.retain(|row| !row.contains("`[FILE]`"));
    let [selecting, running] = [("ls", "--output"), ("run", "\0")].map(|(name, own)| {
        let all = rows(root.find_subcommand(name).unwrap(), &global);
        all.into_iter().filter(|row| !row.contains(own)).collect::<Vec<_>>()
    });
    let building: Vec<_> = running.iter().filter(|row| !selecting.contains(row)).cloned().collect();
    let mut text = format!("# Commands\n\n{}.\n", root.get_about().unwrap());
    text += &format!(
        "\n## `dabble FILE`\n\n{}.\n",
        root.get_positionals().find_map(clap::Arg::get_help).unwrap()
    );
    let verbs = root.get_subcommands().flat_map(|outer| {
        outer.get_subcommands().chain((!outer.has_subcommands()).then_some(outer))
    });
    for command in verbs.filter(|command| !command.is_hide_set()) {
        let name = command.get_bin_name().unwrap();
        let own = rows(command, &[global.clone(), running.clone()].concat());
        let takes = match rows(command, &global).len() - own.len() {
            0 => "",
            count if count == selecting.len() => " It takes the [selection](#selection) options.",
            _ => " It takes the [selection](#selection) and [building](#building) options.",
        };
        text +=
            &format!("\n## `{name}`\n\n{}.{takes}\n{}", command.get_about().unwrap(), table(&own));
    }
    for (title, rows) in
        [("Selection", &selecting), ("Building", &building), ("For every command", &global)]
    {
        text += &format!("\n## {title}\n{}", table(rows));
    }
    text
}

/// `UPDATE_DOCS=1 cargo test manual` writes the page.
#[test]
fn the_manual_lists_every_command() {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/cli.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(page, manual()).unwrap();
    }
    assert_eq!(std::fs::read_to_string(page).unwrap(), manual());
}
