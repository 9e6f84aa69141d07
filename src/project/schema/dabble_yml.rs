//! The shape of `dabble.yml`.

use super::Shape::{self, *};
use super::{Key, TEXTS};

#[rustfmt::skip]
pub const DABBLE_YML: Shape = Keys(&[&[
    ("assets", List(&ASSET), "Scripts and commands that are nodes of the graph."),
    ("jobs", List(&JOB), "What to run on a schedule or by name."),
    ("tours", List(&TOUR), "Stories to step through in the workbench."),
]]);

const NAME: &[Key] = &[("name", Text, "Letters, digits, _ and -.")];

#[rustfmt::skip]
pub const ASSET: Shape = Needs(&["name"], &Keys(&[NAME, &[
    ("description", Text, "For readers."),
    ("deps", TEXTS, "The nodes that it runs after. A source is SOURCE.TABLE."),
    ("produces", TEXTS, "The tables that it writes, such as raw.players. ref() gives the first."),
    ("sql", Text, "The path of a .sql file. An asset has exactly one of sql and command."),
    ("command", Text, "A shell command, run in the project's folder."),
    ("timeout", Text, "How long the command may take, such as 10m."),
    ("enabled", Flag, "As in dbt."),
    ("tags", TEXTS, "As in dbt."),
    ("meta", Named(&Anything), "As in dbt."),
]]));

#[rustfmt::skip]
pub const JOB: Shape = Needs(&["name"], &Keys(&[NAME, PATIENCE, &[
    ("schedule", SCHEDULE, "When it is due. Without one, it runs only when asked."),
    ("select", TEXTS, "What to build, in dbt's syntax. A job has a selection or steps, not both."),
    ("exclude", TEXTS, "What to leave out."),
    ("selector", TEXTS, "A selection from selectors.yml."),
    ("steps", List(&STEP), "What to do, in order."),
    ("on_failure", ON_FAILURE, "What to do when a run has failed for good."),
]]));

#[rustfmt::skip]
pub const SCHEDULE: Shape = Keys(&[&[
    ("every", Text, "An interval, such as 15m. A schedule has exactly one of every and cron."),
    ("cron", Text, "Minute, hour, day, month and weekday."),
    ("timezone", Text, "For cron, such as Europe/Berlin. By default, UTC."),
    ("paused", Flag, "If true it is never due, and ticks that pass are not made up."),
]]);

#[rustfmt::skip]
pub const STEP: Shape = Needs(&["name"], &Keys(&[NAME, PATIENCE, &[
    ("run", Text, "What would follow dabble on the command line. A step has exactly one of run, query and command."),
    ("query", Text, "SQL, which may hold Jinja."),
    ("command", Text, "A shell command, run in the project's folder."),
]]));

#[rustfmt::skip]
pub const ON_FAILURE: Shape = Needs(&["webhook"], &Keys(&[&[
    ("webhook", Text, "The URL to report to. Use env_var()."),
]]));

const PATIENCE: &[Key] = &[
    ("retries", Number, "How often to try again after a failure."),
    ("retry_delay", Text, "The first wait, such as 10s. Each later one is twice as long."),
    ("timeout", Text, "How long each attempt may take, such as 20m."),
];

#[rustfmt::skip]
pub const TOUR: Shape = Needs(&["name", "steps"], &Keys(&[NAME, &[
    ("title", Text, "Shown above every caption."),
    ("leave_out", TEXTS, "Globs of files and folders that the tour's copy of the project starts without."),
    ("steps", List(&TOUR_STEP), "One for each press of the key."),
]]));

#[rustfmt::skip]
pub const TOUR_STEP: Shape = Needs(&["say"], &Keys(&[&[
    ("title", Text, "A few words."),
    ("say", Text, "The caption."),
    ("do", Either(&[MOVE, List(&MOVE)]), "What the step does, in order."),
]]));

#[rustfmt::skip]
pub const MOVE: Shape = Shared("move", &Keys(&[&[
    ("select", Text, "A node, or NODE.COLUMN, to show."),
    ("build", Text, "A selector to build. * is everything."),
    ("test", Text, "A selector to test."),
    ("filter", Text, "A selector to keep the graph to."),
    ("open", Either(&[Text, OPEN]), "A file to show."),
    ("edit", EDIT, "Changes a file, and saves it."),
    ("create", CREATE, "Writes a new file."),
    ("query", Text, "SQL to run as a scratch query."),
    ("press", TEXTS, "The workbench's commands, by their names."),
    ("type", Text, "Text to type into a prompt, a list or the editor."),
]]));

#[rustfmt::skip]
pub const OPEN: Shape = Needs(&["file", "at"], &Keys(&[FILE, &[
    ("at", Text, "Text to highlight, which the file holds once."),
]]));

#[rustfmt::skip]
pub const EDIT: Shape = Needs(&["file", "replace", "with"], &Keys(&[FILE, &[
    ("replace", Text, "Text that the file holds once."),
    ("with", Text, "What takes its place."),
]]));

#[rustfmt::skip]
pub const CREATE: Shape = Needs(&["file", "text"], &Keys(&[FILE, &[
    ("text", Text, "All that it holds."),
]]));

const FILE: &[Key] = &[("file", Text, "A path inside the project.")];
