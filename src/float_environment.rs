//! The processor's float controls: rounding, flushing of denormals, and traps.
//!
//! An application may have changed its thread's. Rust assumes the defaults, and so do drivers: they fold
//! constants on the calling thread, and a CPU's driver runs kernels on threads that inherit its controls.

/// Gives the thread the default controls for as long as it lives.
pub struct DefaultFloatEnvironment(Controls);

impl DefaultFloatEnvironment {
    #[inline]
    pub fn enter() -> Self {
        let found = Controls::get();
        if found != Controls::DEFAULT {
            Controls::DEFAULT.set();
        }
        Self(found)
    }
}

impl Drop for DefaultFloatEnvironment {
    #[inline]
    fn drop(&mut self) {
        if self.0 != Controls::DEFAULT {
            self.0.set();
        }
    }
}

/// `MXCSR` without its status flags, and the x87 control word.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy, PartialEq)]
struct Controls(u32, u16);

#[cfg(target_arch = "x86_64")]
impl Controls {
    const DEFAULT: Self = Self(0x1f80, if cfg!(windows) { 0x27f } else { 0x37f });

    #[inline]
    fn get() -> Self {
        const STATUS_FLAGS: u32 = 0x3f;
        let (mut sse, mut x87) = (0u32, 0u16);
        // SAFETY: the instructions only store to these two variables.
        unsafe { std::arch::asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &raw mut sse, in(reg) &raw mut x87) };
        Self(sse & !STATUS_FLAGS, x87)
    }

    #[cold]
    fn set(self) {
        // SAFETY: the values are the defaults, or the application's own on the way back to it. A pending x87
        // exception is cleared first, since unmasking it would trap.
        unsafe {
            std::arch::asm!("fnclex", "ldmxcsr [{}]", "fldcw [{}]", in(reg) &raw const self.0, in(reg) &raw const self.1)
        };
    }
}

/// `FPCR`.
#[cfg(target_arch = "aarch64")]
#[derive(Clone, Copy, PartialEq)]
struct Controls(u64);

#[cfg(target_arch = "aarch64")]
impl Controls {
    const DEFAULT: Self = Self(0);

    #[inline]
    fn get() -> Self {
        let controls;
        // SAFETY: the instruction only reads the register.
        unsafe { std::arch::asm!("mrs {}, fpcr", out(reg) controls) };
        Self(controls)
    }

    #[cold]
    fn set(self) {
        // SAFETY: the value is the default, or the application's own on the way back to it.
        unsafe { std::arch::asm!("msr fpcr, {}", in(reg) self.0) };
    }
}

/// Other processors' are left as they are.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
#[derive(Clone, Copy, PartialEq)]
struct Controls;

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
impl Controls {
    const DEFAULT: Self = Self;

    fn get() -> Self {
        Self
    }

    fn set(self) {}
}
