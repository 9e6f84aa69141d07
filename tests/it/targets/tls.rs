//! Every `sslmode`, against a PostgreSQL server of this test's own, with certificates made here.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::harness::wait_until;
use crate::support::Project;

const CERTIFICATES: &str = r#"
    new() { openssl req -new -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout $1.key -subj /CN=$1 "${@:2}"; }
    issue() { new $1 | openssl x509 -req -CA authority.crt -CAkey authority.key -CAcreateserial -out $1.crt "${@:2}"; }
    new authority -x509 -out authority.crt
    new stranger -x509 -out stranger.crt
    new self -x509 -out self.crt -addext subjectAltName=IP:127.0.0.1
    names='subjectAltName=IP:127.0.0.1'
    issue named -extfile <(echo $names)
    issue misnamed -extfile <(echo subjectAltName=DNS:elsewhere.invalid)
    issue expired -days -1 -extfile <(echo $names)
    issue certified -extfile <(echo extendedKeyUsage=clientAuth)
    issue ancient
    chmod 600 *.key
    chown --reference=. *.key
"#;

/// Each user is let in by one kind of connection.
const ACCESS: &str = "host all dabble 127.0.0.1/32 scram-sha-256
    host all anyone 127.0.0.1/32 trust
    hostssl all secure 127.0.0.1/32 scram-sha-256
    hostnossl all plain 127.0.0.1/32 trust
    hostssl all certified 127.0.0.1/32 cert";

struct Server {
    home: TempDir,
    url: reqwest::Url,
}

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

fn servers(action: &str, home: &TempDir) -> Command {
    let mut command = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(".ci/with-servers"));
    command.args(["--postgres", action]).arg(home.path().join("servers"));
    command
}

impl Server {
    /// It has no TLS yet.
    fn start() -> Self {
        let home = TempDir::new().unwrap();
        fs::set_permissions(&home, fs::Permissions::from_mode(0o711)).unwrap();
        output(&mut servers("--start", &home));
        let variable = fs::read_to_string(home.path().join("servers/env")).unwrap();
        let url = variable.split_once('=').unwrap().1.trim().parse().unwrap();
        let server = Self { home, url };
        output(Command::new("bash").args(["-ec", CERTIFICATES]).current_dir(server.file("")));
        fs::write(server.file("pg_hba.conf"), ACCESS).unwrap();
        server.psql("create user anyone; create user plain; create user certified");
        server.psql("create user secure password 'its-secret'");
        server.configure(&[("ssl_ca_file", "authority.crt")]);
        server
    }

    fn file(&self, name: &str) -> PathBuf {
        self.home.path().join("servers/postgres/data").join(name)
    }

    fn psql(&self, sql: &str) -> String {
        output(Command::new("psql").args(["-qXAt", self.url.as_str(), "-c", sql]))
    }

    /// The last of the settings must be a change.
    fn configure(&self, settings: &[(&str, &str)]) {
        for (name, value) in settings {
            self.psql(&format!("alter system set {name} = '{value}'"));
        }
        self.psql("select pg_reload_conf()");
        let (name, value) = settings.last().unwrap();
        wait_until(|| self.psql(&format!("show {name}")) == *value);
    }

    fn present(&self, name: &str) {
        let (key, certificate) = (format!("{name}.key"), format!("{name}.crt"));
        self.configure(&[("ssl", "on"), ("ssl_key_file", &key), ("ssl_cert_file", &certificate)]);
    }

    fn project(&self, user: &str, mode: &str, files: &[(&str, &str)]) -> Project {
        let mut output: Json = json!({
            "type": "postgres", "host": "127.0.0.1", "port": self.url.port(), "user": user,
            "password": "its-secret", "dbname": "postgres", "schema": "s", "sslmode": mode,
        });
        files.iter().for_each(|(key, name)| output[key] = json!(self.file(name)));
        let project = Project::new("");
        project.write("profiles.yml", json!({"p": {"outputs": {"default": output}}}).to_string());
        project
    }

    /// Connects, and expects `encrypted`, `in clear` or a part of the error.
    #[track_caller]
    fn check(&self, user: &str, mode: &str, files: &[(&str, &str)], expected: &str) {
        let query = "select case when ssl then 'encrypted' else 'in clear' end as a
            from pg_stat_ssl where pid = pg_backend_pid()";
        let output = self.project(user, mode, files).run_args(&["query", query]);
        let connects = ["encrypted", "in clear"].contains(&expected);
        let said = if connects { &output.stdout } else { &output.stderr };
        assert!(said.contains(expected), "{user}, {mode}: {}{}", output.stdout, output.stderr);
        assert_eq!(output.code == 0, connects);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = servers("--stop", &self.home).status();
    }
}

#[test]
#[ignore = "needs PostgreSQL installed, and openssl"]
fn each_sslmode_means_what_it_does_to_libpq_on_postgres() {
    let server = Server::start();
    let (ours, theirs) = ([("sslrootcert", "authority.crt")], [("sslrootcert", "stranger.crt")]);
    server.check("anyone", "prefer", &[], "in clear");
    for mode in ["require", "verify-ca", "verify-full"] {
        server.check("anyone", mode, &ours, "does not support TLS");
    }

    server.present("named");
    for (user, mode, expected) in [
        ("anyone", "disable", "in clear"),
        ("secure", "disable", "no pg_hba.conf entry"),
        ("anyone", "allow", "in clear"),
        ("secure", "allow", "encrypted"),
        ("anyone", "", "encrypted"),
        ("plain", "prefer", "in clear"),
        ("secure", "require", "encrypted"),
        ("plain", "require", "no pg_hba.conf entry"),
        ("anyone", "verify-full", "UnknownIssuer"),
        ("certified", "require", "client certificate"),
    ] {
        server.check(user, mode, &[], expected);
    }
    for mode in ["require", "verify-ca", "verify-full"] {
        server.check("secure", mode, &ours, "encrypted");
        server.check("secure", mode, &theirs, "UnknownIssuer");
    }
    let identity = [ours[0], ("sslcert", "certified.crt"), ("sslkey", "certified.key")];
    server.check("certified", "verify-full", &identity, "encrypted");
    server.check("secure", "verify-full", &[("sslrootcert", "absent.crt")], "absent.crt");
    let by_variable = server.project("anyone", "", &[]).with_env("PGSSLMODE", "verify-full");
    assert!(by_variable.run("debug").expect(1).stderr.contains("UnknownIssuer"));

    server.present("misnamed");
    server.check("secure", "verify-ca", &ours, "encrypted");
    server.check("secure", "verify-full", &ours, "not valid for name");

    server.present("expired");
    server.check("secure", "verify-ca", &ours, "certificate");

    server.present("self");
    server.check("secure", "verify-full", &[("sslrootcert", "self.crt")], "encrypted");
    server.check("secure", "verify-full", &ours, "certificate");

    server.present("ancient");
    server.check("secure", "require", &[], "encrypted");
}
