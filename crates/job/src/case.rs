//! What one trial does to the job, and how the command line spells that.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use lakequake_history::{Fault, FaultKind, Point, Request, Step};
use lakequake_scenario::{Inject, Span};

use crate::Recording;

/// Long enough for a library to resend, and short enough for hundreds of trials.
const SHORT_WHILE: Span = Span(Duration::from_millis(150));
const STEPS: [Step; 5] = [Step::Whole, Step::Start, Step::Part, Step::Complete, Step::Abort];

/// A blow at one request of the job's first run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    pub(crate) blow: Blow,
    pub(crate) point: Point,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blow {
    /// With its status, if that is not the usual one.
    Fault(FaultKind, Option<u16>),
    /// The rival runs while the request, or its reply, is held.
    RivalBefore,
    RivalAfter,
}

impl Case {
    pub fn has_rival(self) -> bool {
        !matches!(self.blow, Blow::Fault(..))
    }

    /// Whether the request came and left the fault nothing to strike, as a reply without a body does.
    pub fn is_moot_in(self, recording: &Recording) -> bool {
        let is_bodiless = |it: &Request| it.method == "HEAD" || it.received_bytes == 0;
        let mut requests = recording.requests().map(|(_, request)| request);
        matches!(self.blow, Blow::Fault(FaultKind::TruncateRead, _))
            && requests.find(|it| it.point == self.point).is_some_and(is_bodiless)
    }

    pub(crate) fn fault(self) -> Fault {
        match self.blow {
            Blow::Fault(fault, status) => {
                Inject { fault, status, lasts: Some(SHORT_WHILE) }.to_fault()
            }
            Blow::RivalBefore => Fault::PauseBefore { for_ms: 0 },
            Blow::RivalAfter => Fault::PauseAfter { for_ms: 0 },
        }
    }
}

/// As in `kill_after:commit.write.1`, or `error_after.502:data.write.2.part.1`.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.blow {
            Blow::Fault(fault, None) => write!(f, "{fault}")?,
            Blow::Fault(fault, Some(status)) => write!(f, "{fault}.{status}")?,
            Blow::RivalBefore => f.write_str("rival_before")?,
            Blow::RivalAfter => f.write_str("rival_after")?,
        }
        let Point { class, access, occurrence, step, resend } = self.point;
        write!(f, ":{class}.{access}.{occurrence}")?;
        if (step, resend) == (Step::Whole, 0) { Ok(()) } else { write!(f, ".{step}.{resend}") }
    }
}

impl FromStr for Case {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = |text: String| {
            let (blow, point) = text.split_once(':')?;
            let blow = match blow.split_once('.') {
                None if blow == "rival_before" => Blow::RivalBefore,
                None if blow == "rival_after" => Blow::RivalAfter,
                None => Blow::Fault(blow.parse().ok()?, None),
                Some((fault, status)) => {
                    let status = status.parse().ok().filter(|it| (500..=504).contains(it))?;
                    Blow::Fault(fault.parse().ok()?, Some(status))
                }
            };
            let (class, access, occurrence, step, resend) = match Vec::from_iter(point.split('.'))[..]
            {
                [class, access, occurrence] => (class, access, occurrence, "whole", "0"),
                [class, access, occurrence, step, resend] => {
                    (class, access, occurrence, step, resend)
                }
                _ => return None,
            };
            let point = Point {
                class: class.parse().ok()?,
                access: access.parse().ok()?,
                occurrence: occurrence.parse().ok()?,
                step: STEPS.into_iter().find(|it| it.to_string() == step)?,
                resend: resend.parse().ok()?,
            };
            Some(Self { blow, point })
        };
        parsed(text.trim().to_lowercase().replace('-', "_"))
            .ok_or("write it as a finding's rerun does, as in kill_after:commit.write.1")
    }
}

#[cfg(test)]
mod tests {
    use super::Case;

    #[test]
    fn a_case_is_read_as_it_is_written() {
        for text in [
            "kill_after:commit.write.1",
            "error_after.502:data.write.2.part.1",
            "rival_before:list.read.3",
        ] {
            assert_eq!(text.parse::<Case>().unwrap().to_string(), text);
        }
        assert_eq!(
            " Kill-After:commit.write.1".parse::<Case>(),
            "kill_after:commit.write.1".parse()
        );
        for wrong in [
            "kill_after",
            "kill:commit.write.1",
            "error_after.200:commit.write.1",
            "deny:data.write",
        ] {
            assert!(wrong.parse::<Case>().is_err(), "{wrong}");
        }
    }
}
