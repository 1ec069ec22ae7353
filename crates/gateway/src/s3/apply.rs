//! Sends a request to the store, and works out what it changed.

use std::collections::HashSet;

use chrono::DateTime;
use http::header::{IF_MATCH, IF_NONE_MATCH, LAST_MODIFIED};
use http::{HeaderValue, Method};

use super::{Request, Source, Verb, listing, xml};
use crate::reply::{Payload, Reply};
use crate::trial::Trial;
use crate::upstream::Broke;
use crate::{Blob, Call, Effect};

impl Request {
    pub(crate) async fn apply(&self, trial: &Trial, call: &Call) -> Result<Reply, Broke> {
        let mut reply = match self.outgoing.method.is_safe() {
            true => self.read(trial).await?,
            false => self.write(trial, call).await?,
        };
        let is_content = self.reads().is_some() && reply.status.is_success();
        self.mount.iter().filter(|_| !is_content).for_each(|it| it.restore_names(&mut reply));
        Ok(reply)
    }

    /// The key, if this reads an object.
    pub(crate) fn reads(&self) -> Option<&str> {
        matches!(self.verb, Verb::Read).then_some(&self.key)
    }

    /// The key, if the reply says that an object was written whole.
    pub(crate) fn wrote(&self, reply: &Reply) -> Option<&str> {
        (self.lands() && succeeded(reply)).then_some(&self.key)
    }

    pub(crate) fn strip_condition(&mut self) -> bool {
        let lands = self.lands();
        let mut strip = |name| self.outgoing.headers.remove(name).is_some();
        lands && (strip(IF_NONE_MATCH) | strip(IF_MATCH))
    }

    /// The listing without its newest object, if this is a listing that has one.
    pub(crate) fn stale(&self, trial: &Trial, fresh: &Reply) -> Option<Reply> {
        let Verb::List = self.verb else { return None };
        let payload =
            Payload::Whole(listing::without_newest(fresh.bytes(), &trial.objects)?.into());
        Some(Reply { status: fresh.status, headers: fresh.headers.clone(), payload })
    }

    fn lands(&self) -> bool {
        matches!(self.verb, Verb::Put { .. } | Verb::CompleteUpload { .. })
    }

    async fn read(&self, trial: &Trial) -> Result<Reply, Broke> {
        let may_stream = self.reads().is_some() && self.outgoing.method == Method::GET;
        let mut reply = trial.config.upstreams.store(&self.outgoing, may_stream).await?;
        if let Verb::List = self.verb
            && let Some(aged) = listing::aged(reply.bytes(), &trial.objects)
        {
            reply.payload = Payload::Whole(aged.into());
        }
        if let Some(key) = self.reads()
            && let Some(header) = reply.headers.get_mut(LAST_MODIFIED)
            && let Ok(stored) = DateTime::parse_from_rfc2822(header.to_str().unwrap_or_default())
        {
            let shown = trial.objects.modified(key, stored.to_utc());
            let shown = shown.format("%a, %d %b %Y %H:%M:%S GMT").to_string();
            *header = HeaderValue::try_from(shown).expect("a date fits a header");
        }
        Ok(reply)
    }

    async fn write(&self, trial: &Trial, call: &Call) -> Result<Reply, Broke> {
        // A copy's source is read first: a rename deletes it as soon as the copy is answered.
        let content = match &self.verb {
            Verb::Put { source: Some(source) } | Verb::PutPart { source: Some(source), .. } => {
                source.content(trial).await?
            }
            _ => Some(self.outgoing.body.clone()),
        };
        let under_way = self.lands().then(|| trial.objects.begin_write(&self.key));
        let mut place = trial.reserve(call);
        let reply = trial.config.upstreams.store(&self.outgoing, false).await?;
        let date = place.answered();
        if !succeeded(&reply) {
            return late_server_error(&reply).map_or(Ok(reply), Err);
        }

        let object = trial.locate(&self.key);
        let closed = |upload: &String| {
            let table = object.as_ref()?.table.clone();
            Some(Effect::UploadClosed { table, upload: upload.clone() })
        };
        let (content, closing) = match &self.verb {
            Verb::Put { .. } => {
                trial.objects.written(&self.key, date);
                (content, None)
            }
            Verb::CompleteUpload { upload, numbers } => {
                let Some(parts) = trial.uploads.close(upload) else { return Ok(reply) };
                trial.objects.written(&self.key, date);
                let parts: Option<Vec<_>> = numbers.iter().map(|n| parts.get(n).cloned()).collect();
                match parts {
                    Some(parts) => {
                        (Some(Blob::join(&parts, &trial.config.spool).await?), closed(upload))
                    }
                    None => (None, closed(upload)),
                }
            }
            Verb::AbortUpload { upload } => {
                place.effects.extend(trial.uploads.close(upload).and_then(|_| closed(upload)));
                return Ok(reply);
            }
            _ => {
                place.effects = self.lesser_effects(trial, &reply, content)?;
                return Ok(reply);
            }
        };

        let content = match content {
            Some(content) => content,
            None => Source::whole(&self.key).content(trial).await?.ok_or_else(|| {
                Broke("an object was gone before the gateway could capture it".into())
            })?,
        };
        under_way.into_iter().for_each(|write| write.stored(&content));
        let if_absent = self.if_absent;
        place.effects.extend(object.map(|object| Effect::Stored { object, content, if_absent }));
        place.effects.extend(closing);
        Ok(reply)
    }

    /// For a request that succeeded, and neither stored an object nor closed an upload.
    fn lesser_effects(
        &self,
        trial: &Trial,
        reply: &Reply,
        content: Option<Blob>,
    ) -> Result<Vec<Effect>, Broke> {
        let unreadable = |error| Broke(format!("the store's reply is unreadable: {error}"));
        let deleted = |key: &String| {
            trial.objects.forget_content(key);
            trial.locate(key).map(|object| Effect::Deleted { object })
        };
        Ok(match &self.verb {
            Verb::Delete => Vec::from_iter(deleted(&self.key)),
            Verb::DeleteMany { keys } => {
                let left = xml::undeleted_keys(reply.bytes()).map_err(unreadable)?;
                let left = HashSet::<String>::from_iter(left);
                keys.iter().filter(|key| !left.contains(*key)).filter_map(deleted).collect()
            }
            Verb::StartUpload => {
                let upload = xml::upload_id(reply.bytes()).map_err(unreadable)?;
                let object = trial.locate(&self.key);
                Vec::from_iter(object.map(|object| Effect::UploadOpened { object, upload }))
            }
            Verb::PutPart { upload, number, .. } => {
                content.into_iter().for_each(|part| trial.uploads.add_part(upload, *number, part));
                Vec::new()
            }
            _ => Vec::new(),
        })
    }
}

/// A copy or a completion sends its 200 early, and may then fail in the body.
fn succeeded(reply: &Reply) -> bool {
    reply.status.is_success() && xml::error_code(reply.bytes()).is_none()
}

/// A failure under a 200 that would have been a 5xx, had the store known in time.
fn late_server_error(reply: &Reply) -> Option<Broke> {
    let code = xml::error_code(reply.bytes()).filter(|_| reply.status.is_success())?;
    matches!(code.as_str(), "InternalError" | "ServiceUnavailable" | "SlowDown")
        .then(|| Broke(format!("the store answered a write with {code}")))
}
