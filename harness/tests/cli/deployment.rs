//! The files for Compose, Kubernetes and GitHub. Their own tools check them, and the commands that
//! they hold run here, on the cheapest client and with a short budget.

use std::process::Command;

use serde_json::{Value, json};

use crate::rig::{Desk, Ran, has_program};
use crate::servers::{Server, curl, make_certificates, minio, ports, program};

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const CLIENT: &str = "iceberg-reference";
const BUDGET: &str = "2s";

fn yaml(name: &str) -> Value {
    serde_saphyr::from_str(&std::fs::read_to_string(format!("{PROJECT}/{name}")).unwrap()).unwrap()
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item.as_str().unwrap()).collect()
}

/// As a container or a runner would start it, with `lakequake` on its PATH.
fn contained(desk: &Desk, words: &[&str], variables: &Value) -> Command {
    let mut command = program(desk, &shlex::try_join(words.iter().copied()).unwrap());
    let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_lakequake")).parent().unwrap();
    command.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
    let variables = variables.as_object().unwrap().iter();
    command.envs(variables.map(|(name, value)| (name, value.as_str().unwrap())));
    command
}

/// How far a budget reaches depends on the machine, so a merge may also have proved nothing.
#[track_caller]
fn assert_joined(desk: &Desk, whole: &str, shards: impl Iterator<Item = String>) -> i32 {
    let total = |run: &str| desk.result(run)["trials"]["total"].as_u64().unwrap();
    assert_eq!(total(whole), shards.map(|shard| total(&shard)).sum::<u64>());
    let result = desk.result(whole);
    assert_eq!(result["scorecard"]["columns"][0]["client"], CLIENT);
    let capabilities = result["scorecard"]["capabilities"].as_array().unwrap();
    if capabilities.iter().any(|it| it["ratings"][0]["rating"] == "unknown") { 3 } else { 0 }
}

#[test]
fn compose_sets_up_a_key_that_suffices_for_a_run_and_for_nothing_else() {
    if !["docker-compose", "minio", "mc", "curl"].into_iter().all(has_program) {
        return;
    }
    let desk = Desk::new();
    let (_server, url) = minio(&desk);
    let mut config = program(&desk, "docker-compose config --format json");
    let config = Ran::of(config.current_dir(PROJECT)).exits(0).stdout;
    let config = config.replace("http://minio:9000", &url);
    let config = config.replace("/setup/", &format!("{PROJECT}/minio/"));
    let services = &serde_json::from_str::<Value>(&config).unwrap()["services"];
    let [store, setup, harness] = ["minio", "setup", "lakequake"].map(|name| &services[name]);

    assert_eq!(
        [store, setup].map(|it| it["build"]["context"].as_str()),
        [Some(&*std::fs::canonicalize(format!("{PROJECT}/minio")).unwrap().to_string_lossy()); 2]
    );
    let health = &texts(&store["healthcheck"]["test"])[1..];
    Ran::of(&mut contained(&desk, health, &json!({"MC_HOST_local": url}))).exits(0);
    for _ in 0..2 {
        Ran::of(&mut contained(&desk, &texts(&setup["entrypoint"]), &setup["environment"]))
            .exits(0);
    }
    let [key, secret] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
        .map(|name| harness["environment"][name].as_str().unwrap());
    let command = [vec!["lakequake"], texts(&harness["command"])].concat();
    Ran::of(&mut contained(&desk, &command, &harness["environment"]))
        .exits(0)
        .hides(&desk, &[secret]);

    let put = |path| {
        let request = format!("-X PUT --data '' {url}/{path}");
        Ran::of(&mut curl(&desk, "s3", &format!("{key}:{secret}"), &request))
    };
    put("lakequake/lakequake-1/object").exits(0);
    put("lakequake/other/object").exits(22).says("403");
    put("another-bucket").exits(22).says("403");
}

#[test]
#[ignore = "it needs a cluster's API server; `.ci/long-runs` runs it"]
fn an_api_server_takes_the_jobs_and_their_commands_make_one_scorecard() {
    if !["etcd", "kube-apiserver", "kubectl", "openssl", "curl"].into_iter().all(has_program) {
        return;
    }
    let desk = Desk::new();
    make_certificates(&desk);
    desk.write("tokens.csv", "token,tests,1,system:masters\n");
    let ports: [u16; 3] = ports();
    let [etcd, peers, api] = ports.map(|port| format!("127.0.0.1:{port}"));
    let command = format!(
        "etcd --listen-client-urls http://{etcd} --advertise-client-urls http://{etcd} \
         --listen-peer-urls http://{peers}"
    );
    let health = program(&desk, &format!("curl --fail http://{etcd}/health"));
    let _etcd = Server::start(&desk, program(&desk, &command), health);
    let kubectl = |arguments: &str| {
        let access = format!("--server https://{api} --certificate-authority ca.pem --token token");
        program(&desk, &format!("kubectl {access} {arguments}"))
    };
    let command = format!(
        "kube-apiserver --etcd-servers http://{etcd} --secure-port {} --bind-address 127.0.0.1 \
         --advertise-address 127.0.0.1 --endpoint-reconciler-type none --token-auth-file tokens.csv \
         --tls-cert-file certs/public.crt --tls-private-key-file certs/private.key \
         --service-account-issuer https://{api} --service-account-key-file certs/public.crt \
         --service-account-signing-key-file certs/private.key --service-cluster-ip-range 10.0.0.0/24",
        ports[2]
    );
    let label = kubectl("label namespace default pod-security.kubernetes.io/warn=restricted");
    let _api = Server::start(&desk, program(&desk, &command), label);
    let mut apply = kubectl("apply --warnings-as-errors --validate=strict --filename");
    Ran::of(apply.arg(format!("{PROJECT}/deploy/kubernetes"))).exits(0);
    let get = |name: &str| -> Value {
        let stored = Ran::of(&mut kubectl(&format!("get {name} --output json"))).exits(0);
        serde_json::from_str(&stored.stdout).unwrap()
    };

    let (shards, mut variables) =
        (get("job/lakequake-shards"), get("configmap/lakequake")["data"].take());
    let count = shards["spec"]["completions"].as_u64().unwrap();
    assert_eq!(shards["spec"]["completionMode"], "Indexed");
    (variables["CLIENT"], variables["BUDGET"]) = (CLIENT.into(), BUDGET.into());
    let pod = |job: &Value, index: u64| {
        let words = texts(&job["spec"]["template"]["spec"]["containers"][0]["command"]);
        Ran::of(contained(&desk, &words, &variables).env("JOB_COMPLETION_INDEX", index.to_string()))
    };
    // The first pod runs twice, as after an eviction.
    for index in (0..count).chain([0]) {
        pod(&shards, index).exits(0);
    }
    let merged = pod(&get("job/lakequake-merge"), 0);
    let shards = (1..=count).map(|number| format!("seed-1/shard-{number}"));
    merged.exits(assert_joined(&desk, "seed-1/whole", shards));
}

/// Runs a step of the action with these inputs, as a runner would.
fn act(desk: &Desk, id: &str, inputs: &Value) -> Ran {
    let action = yaml("action.yml");
    let step =
        action["runs"]["steps"].as_array().unwrap().iter().find(|step| step["id"] == id).unwrap();
    let mut variables = json!({
        "GITHUB_ACTION_PATH": PROJECT,
        "GITHUB_OUTPUT": desk.path("outputs"),
        "GITHUB_STEP_SUMMARY": desk.path("page"),
        "RUNNER_TEMP": desk.path(""),
    });
    for (name, expression) in step["env"].as_object().into_iter().flatten() {
        let input = expression.as_str().unwrap().trim_matches(['$', '{', '}', ' ']);
        let input = input.strip_prefix("inputs.").unwrap();
        variables[name] = inputs.get(input).unwrap_or(&action["inputs"][input]["default"]).clone();
    }
    let script = step["run"].as_str().unwrap();
    Ran::of(&mut contained(desk, &["bash", "-eo", "pipefail", "-c", script], &variables))
}

#[test]
fn the_action_passes_on_the_verdict_and_its_arguments_reach_no_shell() {
    if !has_program("uv") {
        return;
    }
    let desk = Desk::new();
    act(&desk, "source", &json!({})).exits(0);
    let arguments = "run lost-commit-reply\n--client 'delta-rs'";
    act(&desk, "run", &json!({"arguments": arguments})).exits(1);
    let baseline = "lakequake-run/result.json";
    act(&desk, "run", &json!({"arguments": arguments, "baseline": baseline, "out": "a b"}))
        .exits(0);
    act(&desk, "run", &json!({"arguments": "run $(touch a) `touch a`; touch a"})).exits(2);
    assert!(!desk.path("a").exists());
    let outputs = desk.read("outputs");
    let (digest, codes) = outputs.split_once('\n').unwrap();
    assert_eq!(
        (digest.len(), codes),
        ("digest=".len() + 64, "exit-code=1\nexit-code=0\nexit-code=2\n")
    );
    let page = desk.read("page");
    assert!(page.contains("**FAIL.**") && page.contains("**PASS.**"));

    act(&desk, "run", &json!({"arguments": "diff lakequake-run 'a b'"})).exits(0).says("unchanged");
    act(&desk, "run", &json!({"arguments": "validate smoke"})).exits(0);
    assert_eq!(desk.read("page"), page);
}

#[test]
fn the_nightly_workflow_is_valid_and_its_steps_make_one_scorecard() {
    if !["actionlint", "shellcheck", "uv"].into_iter().all(has_program) {
        return;
    }
    let desk = Desk::new();
    let mut lint = program(&desk, "actionlint .github/workflows/nightly.yml");
    Ran::of(lint.current_dir(PROJECT)).exits(0);
    let jobs = &yaml(".github/workflows/nightly.yml")["jobs"];
    let inputs = |job: &str, shard: &Value| -> Value {
        let step = jobs[job]["steps"].as_array().unwrap().iter().find(|step| step["uses"] == "./");
        let inputs = (step.unwrap()["with"].to_string())
            .replace(
                "${{ matrix.client }}@latest --budget 20m",
                &format!("{CLIENT} --budget {BUDGET}"),
            )
            .replace("${{ matrix.client }}", CLIENT)
            .replace("${{ matrix.shard }}", &shard.to_string())
            .replace("${{ github.run_id }}", "20261226000");
        serde_json::from_str(&inputs).unwrap()
    };
    let shards = jobs["shard"]["strategy"]["matrix"]["shard"].as_array().unwrap();
    let artifact = |shard: &Value| format!("{CLIENT}-shard-{shard}");
    for shard in shards {
        act(&desk, "run", &inputs("shard", shard)).exits(0);
        std::fs::rename(desk.path("shard"), desk.path(artifact(shard))).unwrap();
    }
    let mut merge = inputs("merge", &Value::Null);
    merge["baseline"] = "".into();
    act(&desk, "run", &merge).exits(assert_joined(&desk, "whole", shards.iter().map(artifact)));

    let mut explore = inputs("explore", &Value::Null);
    (explore["baseline"], explore["passing-codes"]) = ("".into(), "0 3".into());
    act(&desk, "run", &explore).exits(0);
    assert!(desk.path("lakequake-corpus").join(CLIENT).is_dir());
}
