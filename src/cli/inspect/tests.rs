use super::*;
use typeart_layout::{Builtin, Kind, MAX_NESTING, Member, Record, Role, Type, TypeRef};

fn record(name: &str, kind: Kind, size: u64, members: &[(u64, TypeRef)]) -> Type {
    let member =
        |&(offset, ty)| Member { name: format!("m{offset}"), offset, ty, count: 1, role: Role::Field };
    Type { name: name.into(), key: name.into(), kind, size, members: members.iter().map(member).collect() }
}

fn catalogue(types: &[Type]) -> Result<Catalogue> {
    Catalogue::new(types.iter().cloned().map(Record::Type).collect())
}

fn text(write: fn(&Catalogue, &mut Vec<u8>) -> std::io::Result<()>, types: &[Type]) -> String {
    let mut out = Vec::new();
    write(&catalogue(types).unwrap(), &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

const CHAR: TypeRef = TypeRef::Builtin(Builtin::Char);
const INT: TypeRef = TypeRef::Builtin(Builtin::Int32);

#[test]
fn a_table_shows_inner_and_tail_padding() {
    let expected = "\
struct s: 12 bytes, 6 of padding
  offset  size  type       member
       0     1  char       m0
       1     3  (padding)
       4     4  int        m4
       8     1  char       m8
       9     3  (padding)

";
    assert_eq!(
        text(table::write, &[record("s", Kind::Struct, 12, &[(0, CHAR), (4, INT), (8, CHAR)])]),
        expected
    );
}

#[test]
fn one_definition_completes_a_declaration_and_two_do_not() {
    let declaration = record("s", Kind::Declaration, 0, &[]);
    let reference = TypeRef::Named(declaration.hash());
    let mut types = vec![declaration, record("s", Kind::Struct, 4, &[(0, INT)])];
    let completed = catalogue(&types).unwrap();
    assert_eq!((completed.types.len(), completed.id(reference)), (1, 256));
    types.push(record("s", Kind::Struct, 1, &[(0, CHAR)]));
    assert_eq!(catalogue(&types).unwrap().types.len(), 3);
}

#[test]
fn nesting_is_limited() {
    let mut types = Vec::new();
    let mut inner = INT;
    for level in 0..=MAX_NESTING {
        // Two members a level would take 2^256 steps if no height were remembered.
        types.push(record(&format!("t{level}"), Kind::Union, 4, &[(0, inner), (0, inner)]));
        inner = TypeRef::Named(types[level as usize].hash());
    }
    assert!(catalogue(&types[..MAX_NESTING as usize]).is_ok());
    assert!(catalogue(&types).err().unwrap().to_string().contains("nest more than 256 deep"));

    // The pass does not count a level for a type without members.
    let mut types = vec![record("empty", Kind::Struct, 1, &[])];
    for level in 0..MAX_NESTING as usize {
        types.push(record("holder", Kind::Struct, 1, &[(0, TypeRef::Named(types[level].hash()))]));
    }
    assert!(catalogue(&types).is_ok());

    let declaration = record("loop", Kind::Declaration, 0, &[]);
    let itself = record("loop", Kind::Struct, 4, &[(0, TypeRef::Named(declaration.hash()))]);
    assert!(catalogue(&[declaration, itself]).is_err());
}

#[test]
fn names_stay_text() {
    let name = "a<'b'>: \u{1b}[2J\n- id: \"\\\u{9b}\u{ffff}";
    let types = [name, "no", "t<'\\n'>"].map(|name| record(name, Kind::Struct, 4, &[(0, INT)]));
    assert!(
        text(table::write, &types)
            .starts_with(r#"struct a<'b'>: \u{1b}[2J\n- id: "\\u{9b}\u{ffff}: 4 bytes"#)
    );
    let (yaml, json) = (text(yaml::write, &types), text(json::write, &types));
    let quoted = r#" "a<'b'>: \u001b[2J\n- id: \"\\\u009b\uffff""#;
    assert!([quoted, " 'no'\n", r" 't<''\n''>'"].iter().all(|scalar| yaml.contains(scalar)), "{yaml}");
    assert!(json.contains(quoted), "{json}");
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap()["types"][0]["name"], name);
}

#[test]
fn very_many_namesakes_are_merged() {
    use typeart_layout::device::{Device, Kernel};
    let kernels = (0..100_000).map(|line| Kernel { line, ..Kernel::default() }).collect();
    let device = Record::Device(Device { kernels, ..Device::default() });
    let mut out = Vec::new();
    table::write(&Catalogue::new(vec![device.clone(), device]).unwrap(), &mut out).unwrap();
    assert_eq!(String::from_utf8(out).unwrap().matches("kernel").count(), 100_000);
}
