//! The Iceberg REST side.

mod route;
mod scrub;
mod tables;

use bytes::Bytes;
use http::{Method, StatusCode};
use lakequake_history::Name;
use serde_json::Value;

use crate::reply::{Payload, Reply};
use crate::route::Service;
use crate::trial::Trial;
use crate::upstream::{Broke, Outgoing};
use crate::{Call, Config, Effect, s3};

pub(crate) use route::route;
pub(crate) use tables::Tables;

/// A request that lies within the trial's namespace.
#[derive(Clone)]
pub(crate) struct Request {
    outgoing: Outgoing,
    verb: Verb,
    /// The client sent this commit as a transaction, whose success has no body.
    is_transaction: bool,
}

#[derive(Clone)]
enum Verb {
    Config,
    ListNamespaces,
    Load(Name),
    /// A create or a commit, for which the catalog writes a metadata file.
    Commit(Name),
    Register(Name),
    /// With no new name, the table is dropped.
    Rename(Name, Option<Name>),
    Other,
}

impl Request {
    pub(crate) async fn apply(&self, trial: &Trial, call: &Call) -> Result<Reply, Broke> {
        let mut place = (!self.outgoing.method.is_safe()).then(|| trial.reserve(call));
        let mut reply = trial.config.upstreams.catalog(&self.outgoing).await?;
        let mut answered = place.as_mut().map(|place| (place.answered(), place));
        if let (Verb::ListNamespaces, 200 | 404) = (&self.verb, reply.status.as_u16()) {
            let ours =
                Vec::from_iter(reply.status.is_success().then_some([trial.config.namespace()]));
            let listing = serde_json::json!({"namespaces": ours}).to_string();
            return Ok(Reply::document(Service::Catalog, StatusCode::OK, listing));
        }
        if let (Verb::Rename(table, to), Some((_, place))) = (&self.verb, &mut answered)
            && reply.status.is_success()
        {
            place.effects.push(Effect::Renamed { table: table.clone(), to: to.clone() });
        }
        if !reply.status.is_success() || reply.len() == 0 {
            return Ok(reply);
        }
        let clean = match self.verb {
            Verb::Config => scrub::config(reply.bytes()),
            _ => scrub::reply(reply.bytes()),
        };
        // The parser's message could quote a secret.
        let clean =
            Bytes::from(clean.map_err(|_| Broke("the catalog's reply is not JSON".into()))?);
        reply.payload = Payload::Whole(clean.clone());
        if let (Verb::Commit(table) | Verb::Register(table), Some((date, place))) =
            (&self.verb, answered)
        {
            if let Some(key) = self.wrote(&trial.config, &reply) {
                trial.objects.written_by_catalog(&key, date);
            }
            trial.tables.remember(table, &clean);
            place.effects.push(Effect::Committed {
                table: table.clone(),
                request: self.outgoing.body.clone(),
                reply: clean,
            });
        }
        Ok(if self.is_transaction { Reply::empty(StatusCode::NO_CONTENT) } else { reply })
    }

    /// The key of the metadata file that the catalog wrote for this request.
    pub(crate) fn wrote(&self, config: &Config, reply: &Reply) -> Option<String> {
        let Verb::Commit(_) = self.verb else { return None };
        let location = tables::metadata_location(reply.bytes())?;
        s3::key_of_location(config, &location)
    }

    /// The table one commit before `fresh`, if this is a load and the gateway saw that state.
    pub(crate) fn stale(&self, trial: &Trial, fresh: &Reply) -> Option<Reply> {
        let Verb::Load(table) = &self.verb else { return None };
        let earlier = trial.tables.before(table, fresh.bytes())?;
        Some(Reply::document(Service::Catalog, fresh.status, earlier))
    }

    /// A commit's requirements are its condition. `assert-create` stays, since it is also how a
    /// client asks for a staged table to be created.
    pub(crate) fn strip_requirements(&mut self) -> bool {
        let body = self.outgoing.body.in_memory().filter(|_| self.outgoing.method == Method::POST);
        let Some(mut commit) = body.and_then(|body| serde_json::from_slice::<Value>(body).ok())
        else {
            return false;
        };
        let Some(Value::Array(requirements)) = commit.get_mut("requirements") else { return false };
        let stripped = requirements.extract_if(.., |one| one["type"] != "assert-create").count();
        self.outgoing.body = Bytes::from(commit.to_string()).into();
        stripped > 0
    }
}
