//! Descriptions as HTML that runs nothing and loads nothing.

use std::fs;
use std::path::Path;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html};

use crate::project::{Globals, config};
use crate::secrets::without_secrets;

const LINK_STARTS: [&str; 4] = ["https://", "http://", "mailto:", "#"];
const LARGEST_IMAGE: u64 = 2 << 20;

pub fn to_html(globals: &Globals, markdown: &str) -> String {
    let can_be_linked = |url: &str| {
        LINK_STARTS
            .iter()
            .any(|start| url.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start)))
    };
    // Before Markdown can break a secret up.
    let markdown = without_secrets(markdown.to_owned());
    // How each link or image that is open is to end, if it was kept.
    let mut endings: Vec<Option<TagEnd>> = Vec::new();
    let events = Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
    let safe = events.filter_map(|event| {
        let kept = match event {
            Event::Html(text) | Event::InlineHtml(text) => return Some(Event::Text(text)),
            Event::End(TagEnd::Link | TagEnd::Image) => return endings.pop()?.map(Event::End),
            Event::Start(Tag::Link { link_type, dest_url, title, id }) => {
                let is_email = link_type == pulldown_cmark::LinkType::Email;
                (is_email || can_be_linked(&dest_url)).then_some(Tag::Link {
                    link_type,
                    dest_url,
                    title,
                    id,
                })
            }
            Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
                match embedded(globals, &dest_url) {
                    Some(data) => Some(Tag::Image { link_type, dest_url: data.into(), title, id }),
                    None => can_be_linked(&dest_url).then_some(Tag::Link {
                        link_type,
                        dest_url,
                        title,
                        id,
                    }),
                }
            }
            other => return Some(other),
        };
        endings.push(kept.as_ref().map(Tag::to_end));
        kept.map(Event::Start)
    });
    let mut page = String::new();
    html::push_html(&mut page, safe);
    page
}

/// An image from the project's `asset-paths`, as a `data:` URL.
fn embedded(globals: &Globals, path: &str) -> Option<String> {
    let format = match Path::new(path).extension()?.to_str()?.to_lowercase().as_str() {
        "png" => "png",
        "jpg" | "jpeg" => "jpeg",
        "gif" => "gif",
        "webp" => "webp",
        "svg" => "svg+xml",
        _ => return None,
    };
    let resolve = |path: &str| fs::canonicalize(globals.options.project_dir.join(path)).ok();
    let (file, folders) = (resolve(path)?, config::strings(globals.root().setting("asset-paths")));
    let is_published = folders.iter().filter_map(|it| resolve(it)).any(|it| file.starts_with(it));
    let bytes = (is_published && fs::metadata(&file).ok()?.len() <= LARGEST_IMAGE)
        .then(|| fs::read(file))?;
    Some(format!("data:image/{format};base64,{}", STANDARD.encode(bytes.ok()?)))
}
