//! For terminals and fonts that have no box-drawing characters or symbols.

use ratatui::buffer::Buffer;

const STAND_INS: [(&str, char); 18] = [
    ("─", '-'),
    ("│▌", '|'),
    ("╭╮╰╯┌┐└┘├┤┬┴┼", '+'),
    ("▶▸❯→◐", '>'),
    ("◂←◑", '<'),
    ("▴↑◓", '^'),
    ("▾↓◒", 'v'),
    ("✔", '*'),
    ("✘", 'X'),
    ("▲", '!'),
    ("○◇", 'o'),
    ("◌·⋯", '.'),
    ("≈…", '~'),
    ("⊘", '/'),
    ("◆●█▉▊▋▅▆", '#'),
    ("▁▂▃▄▏▎▍•±", '.'),
    ("↵", '$'),
    ("�", '?'),
];

pub fn restrict(buffer: &mut Buffer) {
    for cell in buffer.content.iter_mut().filter(|cell| !cell.symbol().is_ascii()) {
        if let Some((_, plain)) = STAND_INS.iter().find(|(all, _)| all.contains(cell.symbol())) {
            cell.set_char(*plain);
        }
    }
}
