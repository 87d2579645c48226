//! Compiles the built-in declarations.

use std::path::Path;
use typeart_layout::api::{self, catalogue::Catalogue};

const DECLARATIONS: &str = "../../share/api";

fn main() -> anyhow::Result<()> {
    println!("cargo::rerun-if-changed={DECLARATIONS}");
    let mut paths =
        std::fs::read_dir(DECLARATIONS)?.map(|file| Ok(file?.path())).collect::<anyhow::Result<Vec<_>>>()?;
    paths.sort();
    let mut all = Vec::new();
    for path in paths {
        let text = std::fs::read_to_string(&path)?;
        all.extend(api::read(&text).map_err(|error| anyhow::anyhow!("{}:{error}", path.display()))?);
    }
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("declarations"), Catalogue::encode(all))?)
}
