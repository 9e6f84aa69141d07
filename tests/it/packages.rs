//! `dabble deps`, against a hub and a git repository on this machine.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::{Arc, Mutex};

use flate2::write::GzEncoder;
use serde_json::json;

use crate::support::Project;

/// Serves whatever has been published on it.
struct Hub {
    url: String,
    files: Arc<Mutex<HashMap<String, Vec<u8>>>>,
}

impl Hub {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let hub = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            files: Arc::default(),
        };
        let files = Arc::clone(&hub.files);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let head: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                let body = files.lock().unwrap().get(head[0].split(' ').nth(1).unwrap()).cloned();
                let (status, body) = body.map_or((404, Vec::new()), |body| (200, body));
                write!(
                    stream,
                    "HTTP/1.1 {status} \r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                    body.len()
                )
                .unwrap();
                stream.write_all(&body).unwrap();
            }
        });
        hub
    }

    fn serve(&self, path: &str, body: Vec<u8>) -> String {
        self.files.lock().unwrap().insert(path.to_owned(), body);
        format!("{}{path}", self.url)
    }

    /// Each version's macro `version()` gives its number.
    fn publish(&self, name: &str, versions: &[&str], dependencies: serde_json::Value) {
        let release = |version: &&str| {
            let files = [
                (format!("{name}-{version}/dbt_project.yml"), format!("name: {name}")),
                (
                    format!("{name}-{version}/macros/v.sql"),
                    format!("{{% macro version() %}}{version}{{% endmacro %}}"),
                ),
            ];
            let tarball = self.serve(&format!("/{name}-{version}.tgz"), archive(&files));
            (
                (*version).to_owned(),
                json!({"packages": dependencies, "downloads": {"tarball": tarball}}),
            )
        };
        let page = json!({"namespace": "org", "name": name, "versions": versions.iter().map(release).collect::<serde_json::Value>()});
        self.serve(&format!("/api/v1/org/{name}.json"), page.to_string().into());
    }

    fn project(&self, packages: &str) -> Project {
        let project = Project::new("").with_env("DBT_PACKAGE_HUB_URL", &self.url);
        project.write("packages.yml", format!("packages: {packages}"));
        project
    }
}

/// Writes names into the headers as they are, which the library's own methods would refuse.
fn archive(files: &[(String, String)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (name, contents) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(contents.len() as u64);
        header.set_mode(0o644);
        header.set_cksum();
        archive.append(&header, contents.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

fn rendered(project: &Project, jinja: &str) -> String {
    project.run_args(&["compile", "--inline", jinja]).expect(0).stdout.trim().to_owned()
}

#[test]
fn hub_packages_resolve_together_and_stay_locked() {
    let hub = Hub::start();
    hub.publish("base", &["1.0.0", "1.2.0", "1.3.0-b1", "2.0.0"], json!([]));
    hub.publish("top", &["0.1.0"], json!([{"package": "org/base", "version": ["<2.0.0"]}]));
    let project = hub
        .project("[{package: org/top, version: 0.1.0}, {package: org/base, version: '>=1.0.0'}]");
    project.ok("deps");
    assert_eq!(rendered(&project, "{{ top.version() }} {{ base.version() }}"), "0.1.0 1.2.0");

    hub.publish("base", &["1.2.0", "1.4.0", "2.0.0"], json!([]));
    project.ok("deps");
    assert_eq!(rendered(&project, "{{ base.version() }}"), "1.2.0");
    project.ok("deps --upgrade");
    assert_eq!(rendered(&project, "{{ base.version() }}"), "1.4.0");

    project.edit("packages.yml", ">=1.0.0", ">=2.0.0");
    let said = project.run("deps").expect(2).stderr;
    assert!(said.contains("packages.yml:1") && said.contains(">=2.0.0, <2.0.0"), "{said}");
    assert_eq!(rendered(&project, "{{ base.version() }}"), "1.4.0");

    project.write("packages.yml", "packages: [{package: org/base, version: 1.2.0}]");
    project.ok("deps");
    assert!(!project.dir().join("dbt_packages/top").exists());
}

#[test]
fn the_lock_files_hash_is_dbts() {
    let hub = Hub::start();
    hub.publish("base", &["1.0.0"], json!([]));
    let project = hub.project("[{package: org/base, version: ['>=1.0.0']}]");
    project.ok("deps --lock");
    assert!(project.read("package-lock.yml").contains("0a13ce72a6b547ceb5fdb1063ab60b54a873a272"));
    assert!(!project.dir().join("dbt_packages").exists());
}

#[test]
fn git_local_and_tarball_packages_install_without_locking_a_token() {
    let hub = Hub::start();
    hub.publish("zipped", &["3.0.0"], json!([]));
    let zipped = hub.files.lock().unwrap()["/zipped-3.0.0.tgz"].clone();
    hub.serve("/s3cret", zipped);
    let tarball =
        format!("{{tarball: \"{}/{{{{ env_var('DBT_ENV_SECRET_T') }}}}\", name: zipped}}", hub.url);
    let project = hub
        .project(&format!(
            "[{{local: ../near}}, {{git: ../repo, revision: v1, subdirectory: sub}}, {tarball}]"
        ))
        .with_env("DBT_ENV_SECRET_T", "s3cret");
    project.write_all(
        "
        === ../near/dbt_project.yml
        name: near
        === ../near/packages.yml
        packages: [{local: ../far}]
        === ../far/dbt_project.yml
        name: far
        === ../far/macros/v.sql
        {% macro version() %}far{% endmacro %}
        === ../repo/sub/dbt_project.yml
        name: tagged
        === ../repo/sub/macros/v.sql
        {% macro version() %}first{% endmacro %}",
    );
    let git = |line: &str| {
        let identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        ];
        let output = Command::new("git")
            .args(identity)
            .args(line.split(' '))
            .current_dir(project.dir().join("../repo"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    ["init", "add .", "commit -m one", "tag v1"].into_iter().for_each(git);
    project.edit("../repo/sub/macros/v.sql", "first", "second");
    git("commit -am two");

    for _from_the_lock in [false, true] {
        project.ok("deps");
        assert_eq!(
            rendered(&project, "{{ far.version() }} {{ tagged.version() }} {{ zipped.version() }}"),
            "far first 3.0.0"
        );
    }
    assert!(!project.read("package-lock.yml").contains("s3cret"));
}

#[test]
fn an_archive_cannot_write_outside_its_folder() {
    let hub = Hub::start();
    let file = |name: &str, contents: &str| (name.to_owned(), contents.to_owned());
    for (files, cause) in [
        (
            vec![file("a/dbt_project.yml", "name: a"), file("../../escaped", "x")],
            "leads outside the package",
        ),
        (vec![file("a/dbt_project.yml", "name: ../escaped")], "cannot be named"),
    ] {
        let project = hub.project(&format!(
            "[{{tarball: '{}', name: a}}]",
            hub.serve("/a.tgz", archive(&files))
        ));
        assert!(project.run("deps").expect(2).stderr.contains(cause));
        assert_eq!(std::fs::read_dir(project.dir()).unwrap().count(), 2);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_machine_without_certificates_is_told_so() {
    let project = Hub::start().project("[{package: acme/far, version: 1.0.0}]");
    let project = project.with_env("SSL_CERT_FILE", "/dev/null").with_env("SSL_CERT_DIR", "");
    let error = project.run("deps").expect(2).stderr;
    assert!(error.contains("nothing can be downloaded: ") && error.contains("certificates"));
}
