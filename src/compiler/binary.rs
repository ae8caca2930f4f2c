//! The stored form of a program, which every later release must load. `docs/language.md` describes it.

/// What a program can be used for, as in `CL_PROGRAM_BINARY_TYPE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    Object,
    Library,
    Executable,
}

const MAGIC: &[u8; 8] = b"\x7fvulcl\r\n";
const VERSION: u32 = 1;
const KINDS: [ProgramKind; 3] = [ProgramKind::Object, ProgramKind::Library, ProgramKind::Executable];
const FORMS: [Form; 2] = [Form::OpenClC, Form::Spirv];

/// What a unit's bytes are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// Preprocessed.
    OpenClC = 0,
    /// With its specialization constants as they were set.
    Spirv = 1,
}

#[derive(Debug, PartialEq)]
pub struct Stored<'a> {
    pub kind: ProgramKind,
    /// The extensions and features that the units were preprocessed for, between spaces.
    pub features: &'a str,
    /// The form, the options and the bytes of each.
    pub units: Vec<(Form, &'a str, &'a [u8])>,
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn word(&mut self) -> Option<u32> {
        let (word, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u32::from_le_bytes(*word))
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.word()?;
        self.0.split_off(..length as usize)
    }

    fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    fn content(&mut self) -> Option<Stored<'a>> {
        let (kind, features) = (*KINDS.get(self.word()? as usize)?, self.text()?);
        let units = (0..self.word()?)
            .map(|_| Some((*FORMS.get(self.word()? as usize)?, self.text()?, self.bytes()?)));
        Some(Stored { kind, features, units: units.collect::<Option<_>>()? })
    }
}

impl<'a> Stored<'a> {
    pub fn write(&self) -> Vec<u8> {
        let word = |out: &mut Vec<u8>, value: usize| out.extend((value as u32).to_le_bytes());
        let bytes = |out: &mut Vec<u8>, bytes: &[u8]| {
            word(out, bytes.len());
            out.extend_from_slice(bytes);
        };
        let mut content = Vec::new();
        word(&mut content, KINDS.iter().position(|&kind| kind == self.kind).unwrap_or_default());
        bytes(&mut content, self.features.as_bytes());
        word(&mut content, self.units.len());
        for &(form, options, text) in &self.units {
            word(&mut content, form as usize);
            bytes(&mut content, options.as_bytes());
            bytes(&mut content, text);
        }
        let mut out = [&MAGIC[..], &VERSION.to_le_bytes(), &crc32fast::hash(&content).to_le_bytes()].concat();
        bytes(&mut out, &content);
        out
    }

    /// The error says what is wrong with the bytes.
    pub fn read(bytes: &'a [u8]) -> Result<Self, String> {
        let damaged = || String::from("the program binary is damaged");
        let mut reader = Reader(bytes.strip_prefix(MAGIC).ok_or("this is not a vulcl program binary")?);
        let (version, checksum) = reader.word().zip(reader.word()).ok_or_else(damaged)?;
        if version != VERSION {
            return Err(format!(
                "the program binary has format {version}, and this release reads format {VERSION}"
            ));
        }
        let content = reader.bytes().filter(|content| crc32fast::hash(content) == checksum);
        content.and_then(|content| Reader(content).content()).ok_or_else(damaged)
    }
}
