# What arm64.sh and windows.sh share. They need Debian 12 on x86-64, and write only under $EMULATION_DIR.

PROJECT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
EMULATION_DIR=$(realpath --canonicalize-missing "${EMULATION_DIR:-$PROJECT/build/emulation}")

# unpack_debs ARCHITECTURE FOLDER PACKAGE...
# Unpacks the packages into the folder, with each dependency that this system lacks for that architecture.
unpack_debs() {
    local architecture=$1 folder=$2
    shift 2
    local state=$folder.apt
    mkdir -p "$folder" "$state/lists/partial" "$state/archives/partial"
    if [ "$architecture" = "$(dpkg --print-architecture)" ]; then
        cp /var/lib/dpkg/status "$state/status"
    else
        touch "$state/status"
    fi
    local options=(
        --quiet=2
        --option "APT::Architecture=$architecture"
        --option "APT::Architectures=$architecture"
        --option "APT::Sandbox::User=$(id --user --name)"
        --option "Dir::Cache=$state"
        --option "Dir::State=$state"
        --option "Dir::State::status=$state/status"
    )
    # The scripts' output is Python's alone, so whatever the set-up prints goes with the errors.
    apt-get "${options[@]}" update >&2
    apt-get "${options[@]}" install --download-only --reinstall --no-install-recommends "$@" >&2
    for archive in "$state"/archives/*.deb; do
        dpkg --extract "$archive" "$folder"
    done
    rm -r "$state"
}

# install_wheels FOLDER PIP_OPTION...
# Installs what the kernel tests import. The options say for which Python and platform.
install_wheels() {
    local folder=$1
    shift
    python3 -m pip install --quiet --no-compile --only-binary :all: --target "$folder" "$@" \
        numpy llvmlite ml_dtypes pytest hypothesis
}
