//! The MPIs and devices that tests run on, as shell commands that set each one up in the current folder.

pub struct Platform {
    pub name: &'static str,
    /// What holds here besides its name, for `expect if`.
    pub conditions: &'static [&'static str],
    pub api: Api,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Api {
    None,
    /// One of Debian's, which have a suffix on each command.
    SystemMpi,
    /// MPICH 5, with the suffix of its compilers for one ABI.
    Mpich5(&'static str),
    /// With the variable that names the toolkit.
    Cuda(&'static str),
    Hip,
    OpenCl,
}

const PLATFORMS: &[Platform] = &[
    Platform { name: "host", conditions: &[], api: Api::None },
    Platform { name: "openmpi", conditions: &[], api: Api::SystemMpi },
    Platform { name: "mpich", conditions: &["mpi4"], api: Api::SystemMpi },
    Platform { name: "mpich5", conditions: &["mpi4", "mpi5"], api: Api::Mpich5("") },
    Platform { name: "abi", conditions: &["mpi4", "mpi5"], api: Api::Mpich5("_abi") },
    Platform { name: "cuda", conditions: &[], api: Api::Cuda("CUDA_PATH") },
    Platform { name: "cuda13", conditions: &["cuda"], api: Api::Cuda("CUDA13_PATH") },
    Platform { name: "hip", conditions: &[], api: Api::Hip },
    Platform { name: "opencl", conditions: &[], api: Api::OpenCl },
];

/// Keeps all ranks on this machine, and lets two run as root on any number of cores.
const LOCAL_RANKS: &str = "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
    OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1 OMPI_MCA_osc=^ucx \
    OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_odls_base_sigkill_timeout=0 OMPI_MCA_ess_singleton_isolated=1 \
    UCX_TLS=self,sm UCX_MEM_EVENTS=n HYDRA_IFACE=lo";

/// The ranks write straight to the script's standard error, since a launcher may cut and mix their lines.
/// `compared` starts them under `typeart run`, and prints what that has to say before its summary.
const RANKS: &str = r#"ranks() {
    timeout 120 "mpirun.$MPI" -n "${RANKS:-2}" sh -c 'exec "$@" 2>>"$0"' "/proc/$$/fd/2" "$@"
}
compared() {
    typeart run --timeout "${LIMIT:-120}" ${KEEP:+--reports "$KEEP"} -- \
        sh -c 'exec "$@" 2>/dev/null' - "mpirun.$MPI" -n "${RANKS:-2}" "$@" 2>&1 | sed '/^typeart: .* and .* in /d' >&2
}"#;

/// No toolkit is on PATH, so the wrappers have to find it.
const STAND_IN: &str = r#"export STAND_IN=$PWD/libcuda.so.1
    PATH=$(tr : '\n' <<<"$PATH" | grep -v /cuda | paste -sd:)
    if [[ ! -e $STAND_IN ]]; then
        clang-22 -shared -fPIC -Wl,-soname,libcuda.so.1 "$ROOT/tests/gpu/programs/stand_in.c" -o "$STAND_IN"
    fi
    device() { LD_LIBRARY_PATH=$PWD/toolkit/lib64:${LD_LIBRARY_PATH:-} LD_PRELOAD=$STAND_IN "$@"; }"#;

/// A variable that `scripts/toolchains` sets, quoted for the shell.
pub fn toolchain(variable: &str) -> String {
    let value = std::env::var(variable).unwrap_or_else(|_| panic!("`scripts/toolchains` sets {variable}"));
    shlex::try_quote(&value).unwrap().into()
}

impl Platform {
    pub fn named(name: &str) -> Option<&'static Self> {
        PLATFORMS.iter().find(|platform| platform.name == name)
    }

    pub fn setup(&self) -> String {
        let name = self.name;
        let mpi = format!("{LOCAL_RANKS} MPI={name} TYPEART_MPICC=mpicc.{name}\n{RANKS}\n");
        match self.api {
            Api::None => String::new(),
            Api::SystemMpi => mpi,
            // MPICH's compilers choose the ABI by the name that they are called with, so a link would not do.
            Api::Mpich5(suffix) => format!(
                r#"{mpi}prefix={}; export PATH="$PATH:$PWD/{name}" LD_LIBRARY_PATH=$prefix/lib MPICH_CC=clang-22
                if [[ ! -e {name} ]]; then
                    mkdir {name}; ln -s "$prefix/bin/hydra_pmi_proxy" {name}
                    for tool in mpicc mpicxx; do
                        printf '#!/bin/bash\nexec %q "$@"\n' "$prefix/bin/$tool"{suffix} >{name}/$tool.{name}
                    done
                    chmod +x {name}/mpic*
                    for tool in mpirun mpif90; do ln -s "$prefix/bin/$tool" {name}/$tool.{name}; done
                fi
                "#,
                toolchain("MPICH5_PATH")
            ),
            Api::Cuda(variable) => {
                format!(
                    "export CUDA_PATH={}; ln -sfn \"$CUDA_PATH\" toolkit\n{STAND_IN}\n",
                    toolchain(variable)
                )
            }
            Api::Hip => format!("{STAND_IN}\n"),
            Api::OpenCl => format!("export OCL_ICD_VENDORS={}\n", toolchain("OCL_ICD_VENDORS")),
        }
    }
}

/// A script that runs on this platform.
pub fn on(platform: &str, script: &str) -> String {
    Platform::named(platform).unwrap().setup() + script
}
