//! The flags of memory objects, and their rules.

use crate::compiler::Access;
use crate::runtime::error::{Error, Result};

bitflags::bitflags! {
    /// A memory object's flags, with the values of `cl_mem_flags`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct MemFlags: u64 {
        const READ_WRITE = 1 << 0;
        const WRITE_ONLY = 1 << 1;
        const READ_ONLY = 1 << 2;
        const USE_HOST_PTR = 1 << 3;
        const ALLOC_HOST_PTR = 1 << 4;
        const COPY_HOST_PTR = 1 << 5;
        const IMMUTABLE = 1 << 6;
        const HOST_WRITE_ONLY = 1 << 7;
        const HOST_READ_ONLY = 1 << 8;
        const HOST_NO_ACCESS = 1 << 9;
    }
}

impl MemFlags {
    const KERNEL: Self = Self::READ_WRITE.union(Self::WRITE_ONLY).union(Self::READ_ONLY);
    const POINTER: Self = Self::USE_HOST_PTR.union(Self::ALLOC_HOST_PTR).union(Self::COPY_HOST_PTR);
    const HOST: Self = Self::HOST_WRITE_ONLY.union(Self::HOST_READ_ONLY).union(Self::HOST_NO_ACCESS);
    const WRITING: Self = Self::READ_WRITE.union(Self::WRITE_ONLY).union(Self::HOST_WRITE_ONLY);

    fn wrong(self, rule: &'static str) -> Error {
        Error::Flags { name: "flags", value: self.bits(), rule }
    }

    pub fn check(self) -> Result<()> {
        if !Self::all().contains(self) {
            Err(self.wrong("some of those bits have no meaning here"))
        } else if (self & Self::KERNEL).bits().count_ones() > 1 {
            Err(self.wrong("READ_WRITE, WRITE_ONLY and READ_ONLY exclude each other"))
        } else if (self & Self::HOST).bits().count_ones() > 1 {
            Err(self.wrong("the host access flags exclude each other"))
        } else if self.contains(Self::IMMUTABLE) && self.intersects(Self::WRITING) {
            Err(self.wrong("IMMUTABLE excludes READ_WRITE, WRITE_ONLY and HOST_WRITE_ONLY"))
        } else if self.contains(Self::USE_HOST_PTR) && self & Self::POINTER != Self::USE_HOST_PTR {
            Err(self.wrong("USE_HOST_PTR excludes ALLOC_HOST_PTR and COPY_HOST_PTR"))
        } else {
            Ok(())
        }
    }

    pub(crate) fn check_pointer(self, host: *mut u8) -> Result<()> {
        match (self.intersects(Self::USE_HOST_PTR | Self::COPY_HOST_PTR), host.is_null()) {
            (true, true) => {
                Err(Error::HostPointer("host_ptr is null, but flags has USE_HOST_PTR or COPY_HOST_PTR"))
            }
            (false, false) => {
                Err(Error::HostPointer("host_ptr is given without USE_HOST_PTR or COPY_HOST_PTR"))
            }
            (false, true) if self.contains(Self::IMMUTABLE) => {
                Err(self.wrong("IMMUTABLE needs its contents from USE_HOST_PTR or COPY_HOST_PTR"))
            }
            _ => Ok(()),
        }
    }

    /// Checks the flags of an object whose memory is there already.
    pub(crate) fn check_foreign(self) -> Result<()> {
        self.check()?;
        if self.intersects(Self::POINTER) {
            return Err(self.wrong("memory that is wrapped or imported has no host pointer"));
        }
        Ok(())
    }

    pub fn kernel_access(self) -> Access {
        self.access(Self::WRITE_ONLY, Self::READ_ONLY)
    }

    pub(super) fn host_access(self) -> Access {
        self.access(Self::HOST_WRITE_ONLY | Self::HOST_NO_ACCESS, Self::HOST_READ_ONLY | Self::HOST_NO_ACCESS)
    }

    fn access(self, forbid_read: Self, forbid_write: Self) -> Access {
        let mut access = Access::all();
        access.set(Access::READ, !self.intersects(forbid_read));
        access.set(Access::WRITE, !self.intersects(forbid_write | Self::IMMUTABLE));
        access
    }

    /// The flags of an object that is made from one with `parent`'s.
    pub(crate) fn inherit(self, parent: Self) -> Result<Self> {
        self.check()?;
        if self.intersects(Self::POINTER) {
            return Err(self.wrong("the host pointer flags come from the parent"));
        }
        let own_or_parents = |group| if self.intersects(group) { self & group } else { parent & group };
        let mut flags = own_or_parents(Self::KERNEL) | own_or_parents(Self::HOST) | (parent & Self::POINTER);
        if (self | parent).contains(Self::IMMUTABLE) {
            (self | Self::IMMUTABLE).check()?;
            flags = (flags - Self::READ_WRITE) | Self::IMMUTABLE;
        }
        if parent.kernel_access().contains(flags.kernel_access())
            && parent.host_access().contains(flags.host_access())
        {
            Ok(flags)
        } else {
            Err(self.wrong("the parent allows less access"))
        }
    }
}
