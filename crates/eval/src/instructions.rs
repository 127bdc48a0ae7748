//! The choice of SIMD instructions.

use pulp::Arch;

/// A set of SIMD instructions that this processor has. The default is the widest.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet {
    name: &'static str,
    pub(crate) arch: Arch,
}

impl InstructionSet {
    /// Every set that this processor has, widest first and `scalar` last.
    pub fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let vector =
            [("avx512", pulp::x86::V4::try_new().map(Arch::V4)), ("avx2", pulp::x86::V3::try_new().map(Arch::V3))];
        #[cfg(not(target_arch = "x86_64"))]
        let vector = [("native", Some(Arch::new()))];
        let sets = vector.into_iter().chain([("scalar", Some(Arch::Scalar))]);
        sets.filter_map(|(name, arch)| Some(Self { name, arch: arch? })).collect()
    }

    /// `avx512` or `avx2` on x86-64, `native` elsewhere, or `scalar`.
    pub fn name(self) -> &'static str {
        self.name
    }
}

impl Default for InstructionSet {
    fn default() -> Self {
        Self::available()[0]
    }
}
