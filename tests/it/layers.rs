//! The order of the modules, as `src/lib.rs` declares it.

use std::fs;
use std::path::Path;

#[test]
fn a_module_uses_only_the_groups_declared_above_its_own() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = fs::read_to_string(src.join("lib.rs")).unwrap();
    let names = |group| {
        str::lines(group)
            .filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';'))
            .collect()
    };
    let groups: Vec<Vec<&str>> = lib.split("\n\n").map(names).collect();
    let level = |module: &str| groups.iter().position(|group| group.contains(&module));

    let mut imports = 0;
    for entry in walkdir::WalkDir::new(&src).into_iter().flatten() {
        let path = entry.path().strip_prefix(&src).unwrap();
        let owner = path.iter().next().and_then(|top| Path::new(top).file_stem()?.to_str());
        let Some(owner) =
            owner.filter(|owner| level(owner).is_some() && path.extension() == Some("rs".as_ref()))
        else {
            continue;
        };
        let code = fs::read_to_string(entry.path()).unwrap();
        let after_crate =
            code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
                Some(list) => list.split(';').next().unwrap().split(',').collect(),
                None => vec![rest],
            });
        for used in
            after_crate.filter_map(|rest| rest.trim().split(|c: char| !c.is_alphanumeric()).next())
        {
            assert!(used == owner || level(used) < level(owner), "{} uses {used}", path.display());
            imports += 1;
        }
    }
    assert!(imports > 100, "only {imports} imports were found");
}
