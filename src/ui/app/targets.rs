//! Choosing a target, and forgetting what was known of the last one.

use super::App;
use crate::engine::protocol::{Level, Request, TargetNews, TargetRequest};
use crate::ui::popups::Listing;
use crate::ui::popups::picker::{Choice, Pick};

impl App {
    pub(super) fn list_targets(&mut self) {
        match self.tour {
            Some(_) => self.tell("A tour stays in its copy of the project"),
            None => self.send(Request::Targets(TargetRequest::List)),
        }
    }

    pub(super) fn on_target_news(&mut self, news: TargetNews) {
        match news {
            TargetNews::Listed(all) => {
                let choice = |(label, kind): (String, String)| Choice {
                    detail: match label == self.project.overview.target {
                        true => format!("in use · {kind}"),
                        false => kind,
                    },
                    pick: Pick::Target(label.clone()),
                    label,
                };
                self.pick("Targets", Listing::Targets, all.into_iter().map(choice).collect());
            }
            TargetNews::Entered => self.forget_warehouse(),
            TargetNews::Progress(progress) => self.server_progress = progress,
        }
    }

    fn forget_warehouse(&mut self) {
        let overview = std::mem::take(&mut self.project).overview;
        let place = overview.server.as_ref().map_or(String::new(), |at| format!(" at {at}"));
        self.log(
            Level::Info,
            format!("the target is {}: {}{place}", overview.target, overview.engine),
        );
        self.project.load(overview);
        self.tree.load(&self.project);
        (self.run, self.last_run, self.waiting, self.consent, self.server_progress) =
            Default::default();
        self.query.iter_mut().for_each(|query| query.running = false);
        self.forget_loads();
        self.results.clear();
        (self.results.trail, self.results.lens) = Default::default();
        self.probes.version += 1;
        self.request_rows();
        self.recheck();
    }
}
