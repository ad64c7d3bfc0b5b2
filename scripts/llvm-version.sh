# shellcheck shell=bash disable=SC2034
# The LLVM release behind the checks: 16, or the nearest that the distribution has.
case "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" in
  jammy) llvm=15 llvm_runtime=libclang-common-15-dev ;;
  trixie) llvm=19 llvm_runtime=libclang-rt-19-dev ;;
  *) llvm=16 llvm_runtime=libclang-rt-16-dev ;;
esac
llvm_packages=({clang,clang-format,clang-tidy,llvm}-"$llvm" "$llvm_runtime")
