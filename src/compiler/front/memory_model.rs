//! The values of OpenCL C's `memory_order` and `memory_scope`, which are Clang's.

pub mod order {
    pub const RELAXED: u64 = 0;
    pub const ACQUIRE: u64 = 2;
    pub const RELEASE: u64 = 3;
    pub const ACQ_REL: u64 = 4;
    pub const SEQ_CST: u64 = 5;
}

pub mod scope {
    pub const WORK_ITEM: u64 = 0;
    pub const WORK_GROUP: u64 = 1;
    pub const DEVICE: u64 = 2;
    pub const ALL_DEVICES: u64 = 3;
    pub const SUB_GROUP: u64 = 4;
}
