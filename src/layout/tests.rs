use crate::device::Device;
use crate::finding::Plain;
use crate::track::Tracking;
use crate::*;

fn refusal(record: Record) -> String {
    records(&record.encode()).unwrap_err().to_string()
}

#[test]
fn a_type_that_no_compiler_writes_is_refused() {
    let holding = |kind, size, offset, count| {
        let member = Member { name: "m".into(), offset, ty: TypeRef::BYTES, count, role: Role::Array };
        Record::Type(Type { name: "t".into(), key: String::new(), kind, size, members: vec![member] })
    };
    assert!(refusal(holding(Kind::Struct, u64::MAX, 0, 1)).contains("2^61"));
    assert!(refusal(holding(Kind::Struct, 8, 0, 1 << 61)).contains("2^61"));
    assert!(refusal(holding(Kind::Union, 8, 9, 1)).contains("starts beyond the end"));
    assert!(refusal(holding(Kind::Declaration, 8, 0, 1)).contains("only declared"));
    let flexible = holding(Kind::Struct, 8, 8, 0);
    assert_eq!(records(&flexible.encode()), Ok(vec![flexible]));
}

#[test]
fn the_sites_of_a_device_are_checked_like_the_hosts() {
    let (file, function, name) = (Text(0), Text(0), Text(1));
    let (purpose, ty, shape) = (Purpose::Heap, TypeRef::BYTES, Shape::Array);
    let site = Site { purpose, file, function, name, line: 1, column: 1, ty, shape, header: 0, bytes: None };
    let unit = Unit { source: String::new(), texts: vec!["a.c".into()], sites: vec![site] };
    let device = |tracking| Record::Device(Device { tracking: Some(tracking), ..Device::default() });
    assert!(refusal(Record::Unit(unit.clone())).contains("names a text"));
    assert!(refusal(device(Tracking { unit, ..Tracking::default() })).contains("names a text"));
    assert!(
        refusal(device(Tracking { table_words: u64::MAX, ..Tracking::default() })).contains("2^32 words")
    );
}

#[test]
fn a_later_kind_of_record_is_told_from_damage() {
    assert_eq!(records(b"TyA\x01\x01\0\0\0\x63"), Err(DecodeError::UnknownKind));
    // A unit that claims 2^63 texts.
    let endless = b"TyA\x01\x0c\0\0\0\x01\0\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01";
    assert_eq!(records(endless), Err(DecodeError::Damaged("a record's fields do not decode")));
}

#[test]
fn plain_text_cannot_steer_a_terminal() {
    let shown = Plain("é\\\"\n\u{1b}\u{9b}\u{202e}").to_string();
    assert_eq!(shown, r#"é\"\n\u{1b}\u{9b}\u{202e}"#);
    assert_eq!(Plain(&shown).to_string(), shown);
}
