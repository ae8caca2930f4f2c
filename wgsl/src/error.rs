//! Every way in which a call can fail.

/// Why there is no program, shader or launch.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The source is wrong, or asks for what WebGPU lacks. The text is a build log.
    #[error("{0}")]
    Build(String),
    /// The program has no kernel of that name, or the arguments do not fit it.
    #[error("{0}")]
    Argument(String),
    /// The range breaks a rule of OpenCL's or a limit of the device's.
    #[error("{0}")]
    Range(String),
}

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<vulcl::ndrange::RangeError> for Error {
    fn from(error: vulcl::ndrange::RangeError) -> Self {
        Self::Range(error.to_string())
    }
}
