//! When to draw: at once for a key or a lone answer, and seldom during a burst of events.

use std::time::{Duration, Instant};

/// The time between frames while messages keep coming. A longer silence ends their burst.
const FRAME: Duration = Duration::from_millis(16);
/// A burst seems over once it has been silent for one part in so many of its length. Its end is
/// then late by only that share of the wait, and a long one is seldom drawn early in vain.
const LULL_SHARE: u32 = 8;

pub struct Pacer {
    last_frame: Instant,
    /// When the latest burst began, and when it last brought something.
    burst: Option<(Instant, Instant)>,
    /// When to draw even if more messages come.
    deadline: Option<Instant>,
    /// When to draw unless they do.
    lull: Option<Instant>,
    has_drawn: bool,
}

impl Pacer {
    pub fn new(now: Instant) -> Self {
        let deadline = Some(now + FRAME);
        Self { last_frame: now, burst: None, deadline, lull: None, has_drawn: false }
    }

    /// Takes note of a message. The user is waiting to see what comes of an urgent one.
    pub fn hear(&mut self, is_urgent: bool, now: Instant) {
        let deadline = if is_urgent { now } else { now.max(self.last_frame + FRAME) };
        self.deadline = Some(self.deadline.map_or(deadline, |earlier| earlier.min(deadline)));
        let ongoing = self.burst.filter(|(_, latest)| now < *latest + FRAME);
        let began = ongoing.map_or(now, |(began, _)| began);
        self.burst = Some((began, now));
        // The first frame is worth a short wait for the project.
        self.lull = self.has_drawn.then(|| now + (now - began) / LULL_SHARE);
    }

    /// `None` while the screen is up to date.
    pub fn next_frame(&self) -> Option<Instant> {
        self.deadline.into_iter().chain(self.lull).min()
    }

    pub fn note_frame(&mut self, now: Instant) {
        (self.last_frame, self.deadline, self.lull, self.has_drawn) = (now, None, None, true);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The times of the frames for events that follow a key's frame, all in microseconds.
    fn frames(events: impl IntoIterator<Item = u64>) -> Vec<u64> {
        let start = Instant::now();
        let (mut pacer, mut drawn) = (Pacer::new(start), Vec::new());
        pacer.hear(true, start);
        pacer.note_frame(start);
        for event in events.into_iter().chain([u32::MAX.into()]) {
            let now = start + Duration::from_micros(event);
            if let Some(due) = pacer.next_frame().filter(|due| *due < now) {
                drawn.push((due - start).as_micros() as u64);
                pacer.note_frame(due);
            }
            pacer.hear(false, now);
        }
        drawn
    }

    #[test]
    fn an_answer_is_drawn_almost_as_it_comes() {
        assert_eq!(frames([50_000]), [50_000]);
        assert_eq!(frames([2000]), [2250]);
        assert_eq!(frames([4000, 4100, 4200, 8000]), [4725, 9000]);
    }

    #[test]
    fn thousands_of_events_cost_few_frames() {
        for gap in [10, 100, 1000, 5000] {
            let drawn = frames((1..=5000).map(|number| number * gap));
            let usual = (5000 * gap / 16_000) as usize;
            assert!((usual..usual + 12).contains(&drawn.len()), "{} for {gap}", drawn.len());
            assert!((5000 * gap..=5000 * gap + 16_000).contains(drawn.last().unwrap()));
        }
    }
}
