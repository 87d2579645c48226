//! What the option `stats` prints for a unit.

use crate::source::unit::Unit;
use typeart_layout::Purpose;

pub fn summary(unit: &Unit) -> String {
    let record = &unit.record;
    let mut lines = Vec::new();
    for (site, reason) in &unit.untyped {
        let (file, line, column) = (record.text(site.file).escape_debug(), site.line, site.column);
        let text = format!("{file}:{line}:{column}: remark: recorded as bytes: {reason} [typeart:untyped]\n");
        lines.push((site.file.0, line, column, text));
    }
    lines.sort();
    lines.dedup();
    let count =
        |purposes: &[Purpose]| record.sites.iter().filter(|site| purposes.contains(&site.purpose)).count();
    let totals = format!(
        "typeart: {}: {} heap, {} wrapper, {} stack and {} global sites; {} untyped\n",
        record.source.escape_debug(),
        count(&[Purpose::Heap]),
        count(&[Purpose::Wrapper]),
        count(&[Purpose::Stack]),
        count(&[Purpose::Global, Purpose::ThreadLocal]),
        lines.len(),
    );
    lines.into_iter().map(|(.., text)| text).chain([totals]).collect()
}
