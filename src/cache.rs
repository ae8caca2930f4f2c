//! The disk cache of compiled kernels and pipelines.
//!
//! An entry is a file named by its key, and starts with a digest of the key and the contents. It is renamed
//! into place whole, so readers need no lock. Every failure is a miss, and costs only a rebuild.
//!
//! Whoever makes an entry locks a file beside it, so that others can wait for the entry and need not make it too.

use std::fs::{self, File, TryLockError};
use std::hash::{Hash, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use sha2::{Digest, Sha256};

use crate::settings::settings;
use crate::system;

/// What took less time than this to make is made again.
const WORTH_KEEPING: Duration = Duration::from_millis(20);
/// Each of these folders has an equal share of the size, so that a store reads only one of them.
const SHARDS: u64 = 16;
/// The longest wait for another maker of an entry, which may have been stopped. A dead one's lock ends at once.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Hash)]
pub struct Key([u8; 32]);

impl Key {
    /// The key of `value` in this build of vulcl.
    pub fn of(value: impl Hash) -> Self {
        struct Sink(Sha256);
        impl Hasher for Sink {
            fn write(&mut self, bytes: &[u8]) {
                self.0.update(bytes);
            }

            fn finish(&self) -> u64 {
                unreachable!("hashing a value only writes")
            }
        }
        let mut sink = Sink(Sha256::new());
        (env!("COMPILER_FINGERPRINT"), value).hash(&mut sink);
        Self(sink.0.finalize().into())
    }
}

pub struct Cache {
    folder: PathBuf,
    size: u64,
}

/// What the cache had for a key.
pub struct Entry {
    pub contents: Option<Vec<u8>>,
    _lock: Option<EntryLock>,
}

/// Tells others that an entry is being made.
struct EntryLock {
    file: File,
    path: PathBuf,
}

impl EntryLock {
    /// Waits for any other lock to end. There is none to be had after one that ended in order: either the entry
    /// is there then, or it was not worth keeping and so is not worth a second wait.
    fn new(path: PathBuf) -> Option<Self> {
        fs::create_dir_all(path.parent()?).ok()?;
        let file = File::options().write(true).create(true).truncate(false).open(&path).ok()?;
        let is_busy = || matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        if is_busy() {
            log::info!("waiting for another process or thread that compiles the same");
            let start = Instant::now();
            while is_busy() {
                if start.elapsed() > PATIENCE {
                    return None;
                }
                std::thread::sleep(Duration::from_millis(1).max(start.elapsed() / 50));
            }
        }
        path.exists().then(|| Self { file, path })
    }
}

impl Drop for EntryLock {
    fn drop(&mut self) {
        // A forked child shares the lock, so closing the file would not end it.
        let _ = (fs::remove_file(&self.path), self.file.unlock());
    }
}

/// The user's cache, unless it is turned off or there is no place for it.
pub fn cache() -> Option<&'static Cache> {
    static CACHE: LazyLock<Option<Cache>> = LazyLock::new(|| {
        let folder =
            settings().cache.clone().or_else(|| Some(system::cache_folder()?.join("vulcl/kernels")))?;
        (settings().cache_size > 0).then_some(Cache { folder, size: settings().cache_size })
    });
    CACHE.as_ref()
}

impl Cache {
    fn path(&self, key: Key) -> PathBuf {
        let name: String = key.0.iter().map(|byte| format!("{byte:02x}")).collect();
        self.folder.join(&name[..1]).join(name + ".vulcl")
    }

    /// If it has no contents, then others who ask for the same wait until it is dropped.
    pub fn entry(&self, key: Key) -> Entry {
        if let Some(contents) = self.load(key) {
            return Entry { contents: Some(contents), _lock: None };
        }
        let lock = EntryLock::new(self.path(key).with_extension("lock.vulcl"));
        match self.load(key) {
            Some(contents) => Entry { contents: Some(contents), _lock: None },
            None => Entry { contents: None, _lock: lock },
        }
    }

    pub fn load(&self, key: Key) -> Option<Vec<u8>> {
        let (mut file, mut digest, mut contents) = (File::open(self.path(key)).ok()?, [0; 32], Vec::new());
        file.read_exact(&mut digest).and_then(|()| file.read_to_end(&mut contents)).ok()?;
        // The time of the last use decides what is evicted. A read-only cache still serves.
        let _ = file.set_modified(SystemTime::now());
        (Key::of((key, &contents[..])).0 == digest).then_some(contents)
    }

    /// Keeps what `contents` gives, if making it took long enough.
    pub fn store(&self, key: Key, cost: Duration, contents: impl FnOnce() -> Option<Vec<u8>>) {
        if let Some(contents) = (cost >= WORTH_KEEPING).then(contents).flatten()
            && let Err(error) = self.write(key, &contents)
        {
            log::info!("the cache in {} was not written: {error}", self.folder.display());
        }
    }

    fn write(&self, key: Key, contents: &[u8]) -> io::Result<()> {
        static WRITTEN: AtomicU64 = AtomicU64::new(0);
        let (path, entry) = (self.path(key), [&Key::of((key, contents)).0, contents].concat());
        let shard = path.parent().expect("an entry lies in a shard");
        let Some(room) = (self.size / SHARDS).checked_sub(entry.len() as u64) else { return Ok(()) };
        fs::create_dir_all(shard)?;
        evict(shard, room)?;
        let draft =
            shard.join(format!("{}-{}.vulcl", std::process::id(), WRITTEN.fetch_add(1, Ordering::Relaxed)));
        fs::write(&draft, entry).and_then(|()| fs::rename(&draft, &path)).inspect_err(|_| {
            let _ = fs::remove_file(&draft);
        })
    }
}

/// Removes our files, drafts left by a crash among them, from the least recently used on, until the rest fit.
fn evict(shard: &Path, room: u64) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        let (path, metadata) = (entry.path(), entry.metadata().ok()?);
        (path.extension()? == "vulcl").then_some((metadata.modified().ok()?, metadata.len(), path))
    };
    let mut files: Vec<_> = fs::read_dir(shard)?.flatten().filter_map(describe).collect();
    files.sort_unstable();
    let mut total = 0;
    for (_, size, path) in files.into_iter().rev() {
        total += size;
        if total > room {
            // Another process may have been first.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn put(cache: &Cache, key: Key, contents: &[u8]) {
        cache.store(key, WORTH_KEEPING, || Some(contents.to_vec()));
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, key, other) =
            (Cache { folder: folder.path().into(), size: 1 << 20 }, Key::of(1), Key::of(2));
        put(&cache, key, b"contents");
        put(&cache, other, b"others");
        assert_eq!(cache.load(key).unwrap(), b"contents");
        let whole = fs::read(cache.path(key)).unwrap();
        let misplaced = fs::read(cache.path(other)).unwrap();
        for damaged in [&[], &whole[..whole.len() - 1], &[&whole[..], b"x"].concat(), &misplaced] {
            fs::write(cache.path(key), damaged).unwrap();
            assert_eq!(cache.load(key), None);
        }
        put(&cache, key, b"again");
        assert_eq!(cache.load(key).unwrap(), b"again");
    }

    #[test]
    fn the_size_is_bounded_and_what_is_used_stays() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().into(), size: SHARDS * 4200 };
        let foreign = cache.path(Key::of(0)).with_file_name("notes.txt");
        put(&cache, Key::of(0), &[0; 1000]);
        fs::write(&foreign, "kept").unwrap();
        for number in 1..400 {
            put(&cache, Key::of(number), &[0; 1000]);
            assert!(cache.load(Key::of(0)).is_some(), "entry 0 went when entry {number} came");
        }
        let kept = (0..400).filter(|&number| cache.load(Key::of(number)).is_some()).count();
        assert_eq!(kept as u64, SHARDS * 4);
        assert!(foreign.exists());
    }

    #[test]
    fn a_folder_that_cannot_be_written_only_misses() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = Cache { folder: file.path().into(), size: 1 << 20 };
        put(&cache, Key::of(1), b"contents");
        assert_eq!(cache.load(Key::of(1)), None);
    }

    #[test]
    fn readers_beside_writers_see_whole_entries() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, key) = (&Cache { folder: folder.path().into(), size: 1 << 26 }, Key::of(1));
        put(cache, key, &[0; 50_000]);
        std::thread::scope(|scope| {
            for byte in 0..4 {
                scope.spawn(move || {
                    for _ in 0..20 {
                        put(cache, key, &[byte; 50_000]);
                        let seen = cache.load(key).unwrap();
                        assert_eq!(seen, [seen[0]; 50_000]);
                    }
                });
            }
        });
    }
}
