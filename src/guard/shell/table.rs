//! The programs that are known to be read-only, and the forms in which they are.
//!
//! A program with few, long-settled dangerous flags lists those. Any other lists the flags that
//! it may have. A linter's own cache does not count as a change.

use super::options::Flags;
use super::words::Word;
use super::{ReadOnly, listed, quote};

/// No argument makes these write a file or run a program.
pub const ANY_ARGUMENTS: &str = ": true false echo pwd exit return break continue shift sleep type which whereis dirs \
    ls dir cat tac nl head tail wc cut tr paste join comm column fold fmt expand unexpand rev pr tsort numfmt seq expr factor yes \
    grep egrep fgrep zgrep zcat bzcat xzcat diff cmp jq od hexdump strings stat du df basename dirname realpath readlink \
    md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum shasum md5 cksum sum readelf size zipinfo \
    id whoami groups who w uname arch nproc uptime free ps pgrep pidof pstree lsof lscpu lsblk netstat printenv locale \
    getconf getent tty cal bc sw_vers lsb_release";

/// Programs without a read-only form, which may still be asked for their version or usage.
pub const VERSIONED: &str = "rustc gcc g++ cc clang make cmake ninja java javac mvn gradle dotnet swift gem bundle composer \
    pytest jest vitest npx bash zsh tar curl wget helm kubectl terraform openssl psql sqlite3 pre-commit pi claude codex";

/// One form in which some programs only read.
pub struct Rule {
    pub programs: &'static str,
    /// Alternative leading words, separated by commas.
    verbs: &'static str,
    flags: Flags,
    /// One of these flags must be there.
    needs: &'static str,
    operands: Operands,
}

enum Operands {
    Any,
    AtMost(usize),
    /// Each must start with this, as the format of `date` does.
    Prefixed(char),
}

const fn only(programs: &'static str, known: &'static str) -> Rule {
    Rule { programs, verbs: "", flags: Flags::only(known), needs: "", operands: Operands::Any }
}

const fn except(programs: &'static str, refused: &'static str, known: &'static str) -> Rule {
    Rule { flags: Flags::except(refused, known), ..only(programs, "") }
}

impl Rule {
    const fn verbs(self, verbs: &'static str) -> Self {
        Self { verbs, ..self }
    }

    const fn needs(self, needs: &'static str) -> Self {
        Self { needs, ..self }
    }

    const fn operands(self, operands: Operands) -> Self {
        Self { operands, ..self }
    }

    /// `None` if the call is of another subcommand.
    pub fn judge(&self, name: &str, args: &[Word]) -> Option<ReadOnly> {
        let rest = self.verbs.split(',').find_map(|verb| {
            verb.split_ascii_whitespace()
                .try_fold(args, |args, word| args.first()?.is(word).then(|| &args[1..]))
        })?;
        let parsed = self.flags.parse(name, rest);
        let fits = match self.operands {
            Operands::Any => true,
            Operands::AtMost(count) => parsed.at_most(count),
            Operands::Prefixed(prefix) => {
                parsed.operands.iter().all(|word| word.text.starts_with(prefix))
            }
        };
        // `--check=false` and `--noEmit false` undo the flag.
        let undone = parsed.values(self.needs).next().is_some()
            || rest.iter().any(|word| listed("false null", &word.text));
        Some(parsed.verdict().and_then(|()| match self.needs.split(' ').next() {
            Some(flag) if !flag.is_empty() && (undone || !parsed.has(self.needs)) => {
                Err(format!("{} may change files in this form; add `{flag}`.", quote(name)))
            }
            _ if !fits => Err(format!(
                "{} may change what its last operand names; leave that out.",
                quote(name)
            )),
            _ => Ok(()),
        }))
    }
}

const CARGO_QUERY: &str = "-p= -i= -e= -d -q -v --package= --invert= --edges= --depth= --duplicates --prefix= --format= --workspace \
    --features= --all-features --no-default-features --no-deps --format-version= --manifest-path= --message-format= --target= \
    --offline --locked --frozen --quiet --limit=";
const NODE_QUERY: &str = "-g -a -l -p -r -w= --global --json --all --long --parseable --depth? --omit= --prod --production --dev \
    --recursive --workspace= --workspaces --filter= --pattern=";
const PIP_QUERY: &str = "-f -v -o -e --files --verbose --outdated --format= --editable --user --local --all --not-required";
const GH_QUERY: &str = "-R= -L= -q= -s= -l= -a= -A= -S= -b= -c --repo= --limit= --json= --jq= --state= --label= --author= --assignee= \
    --search= --branch= --base= --head= --workflow= --job= --comments --log --log-failed --name-only --patch --paginate";

pub const RULES: &[Rule] = &[
    // Searching and looking at files.
    except("rg", "--pre --hostname-bin", "-e= -f= -g= -t= -T= -A= -B= -C= -m= -r= -M= -E= -j= -d= --regexp= --file= --glob= --iglob= --type= --type-not= --replace="),
    except("fd fdfind", "-x -X --exec --exec-batch", "-e= -t= -E= -d= -S= --extension= --type= --exclude= --max-depth="),
    except("ag", "--pager", "-G= -g="),
    except("sort", "-o --output --compress-program", "-k= -t= -S= -T= --key= --field-separator="),
    except("uniq", "", "-f= -s= -w=").operands(Operands::AtMost(1)),
    except("shuf base64 base32 iconv", "-o --output", "-n= -f= -t= -w="),
    except("tree", "-o -R --output", ""),
    except("file", "-C --compile", "-m= -f= -F= -e="),
    except("nm objdump", "--plugin", ""),
    except("eza exa tokei", "", ""),
    Rule { flags: Flags::only("-l= -s= -c= -g= -p -ps -r -u -b -i -a -e").leading().unbundled(), ..only("xxd", "").operands(Operands::AtMost(1)) },
    only("bat batcat", "-p -n -A -P -l= -r= --plain --number --style= --language= --line-range= --color= --paging= --no-pager"),
    only("less more", "-N -S -R -F -X").operands(Operands::AtMost(0)),
    only("man", "-k -f -w"),
    only("cloc", "--exclude-dir= --include-lang= --by-file --json --quiet"),
    only("yq", "-r -P -C -M -N -e -c -o= -p= -I= --output-format= --input-format= --raw-output --prettyPrint"),
    only("xmllint", "--noout --format --xpath="),
    only("json.tool", "--indent= --sort-keys --compact --json-lines --no-ensure-ascii").operands(Operands::AtMost(1)),
    only("gzip gunzip bzip2 bunzip2 xz unxz zstd", "-c -d -l -t -v -q -k -1 -9 --stdout --decompress --list --test").needs("-c -l -t --stdout --list --test"),
    Rule { flags: Flags::only("-l -p -t -v -q -Z -1").leading(), ..only("unzip", "").needs("-l -p -t -v -Z") },
    only("patch", "--dry-run -p= -i= -R -s").needs("--dry-run"),
    // The machine.
    only("date", "-u -R -I? -d= -r= --utc --date= --reference= --iso-8601 --rfc-3339= --rfc-email").operands(Operands::Prefixed('+')),
    only("hostname", "-f -s -i -I -d").operands(Operands::AtMost(0)),
    only("ss", "-t -u -l -n -p -a -x -s -4 -6"),
    only("top", "-b -n= -l= -o="),
    only("ulimit umask alias", "-a -n -s").operands(Operands::AtMost(0)),
    only("wait jobs", "-l -n"),
    // Formatters and linters.
    only("prettier", "-c -l -u --check --list-different --ignore-unknown --ignore-path= --log-level= --parser=").needs("--check -c -l --list-different"),
    only("eslint", "--ext= --quiet --max-warnings= --no-color --fix-dry-run --print-config= --no-error-on-unmatched-pattern"),
    only("biome", "--reporter= --max-diagnostics= --diagnostic-level= --error-on-warnings").verbs("check,lint,format,ci"),
    only("tsc", "--noEmit --showConfig --listFilesOnly -p= --project= --pretty --strict --skipLibCheck").needs("--noEmit --showConfig --listFilesOnly"),
    only("ruff", "-q --quiet --select= --ignore= --extend-select= --exclude= --statistics --diff --no-fix --no-cache --output-format= --show-files --show-settings --preview").verbs("check,rule,version"),
    only("ruff", "-q --check --diff --no-cache --line-length= --exclude=").verbs("format").needs("--check --diff"),
    only("black", "-q -l= --check --diff --quiet --line-length= --exclude=").needs("--check --diff"),
    only("isort", "-c --check --check-only --diff --profile=").needs("--check -c --check-only --diff"),
    only("flake8 pyflakes pycodestyle pylint", "-E --select= --ignore= --exclude= --disable= --enable= --max-line-length= --count --statistics --errors-only"),
    only("mypy pyright", "-p= --strict --ignore-missing-imports --no-incremental --show-error-codes --pretty"),
    only("shellcheck yamllint hadolint markdownlint actionlint", "-x -s= -e= -S= --severity= --shell= --exclude= --strict"),
    only("gofmt goimports shfmt", "-l -d -e -s -i="),
    only("rustfmt", "--check --edition= -l -q").needs("--check"),
    only("clang-format", "-n --dry-run --Werror --style="),
    only("terraform", "-check -diff -recursive").verbs("fmt").needs("-check"),
    only("deno", "--check").verbs("fmt").needs("--check"),
    only("node", "--check -c").verbs("--check,-c").operands(Operands::AtMost(1)),
    // Package managers and other tools, asked about what is there.
    only("cargo", "--check --all -p= --package= -q --manifest-path=").verbs("fmt").needs("--check").operands(Operands::AtMost(0)),
    only("cargo", "").verbs("fmt -- --check,fmt --all -- --check,--list").operands(Operands::AtMost(0)),
    only("cargo", CARGO_QUERY).verbs("tree,metadata,locate-project,pkgid,read-manifest,verify-project,search,info"),
    only("rustup", "-v --installed").verbs("show,which,toolchain list,target list,component list"),
    only("rustc", "--verbose").operands(Operands::AtMost(0)).verbs("--print cfg,--print sysroot,--print target-list,--version"),
    only("rustc", "").verbs("--explain"),
    only("npm pnpm", NODE_QUERY).verbs("ls,list,view,info,show,outdated,why,explain,root,prefix,search,config get,config list,pkg get"),
    only("npm pnpm", NODE_QUERY).verbs("audit,run").operands(Operands::AtMost(0)),
    only("yarn", NODE_QUERY).verbs("list,info,why,outdated,workspaces list,config get"),
    only("pip pip3", PIP_QUERY).verbs("list,show,freeze,check,index versions,config list"),
    only("uv", PIP_QUERY).verbs("pip list,pip show,pip freeze,pip check,pip tree,python list"),
    only("poetry", "--tree --latest --outdated").verbs("show,check,env info"),
    only("go", "-m -u -json -f= -deps -all -short -src").verbs("list,doc,version,mod graph,mod why"),
    only("go", "-json").verbs("env"),
    only("gem bundle brew", "--versions").verbs("list,info,outdated"),
    only("apt", "--installed").verbs("list,show,search"),
    only("apt-cache", "").verbs("show,search,policy,depends"),
    only("dpkg", "-l -L -s -S").needs("-l -L -s -S"),
    only("pkg-config", "--modversion --cflags --libs --exists --list-all"),
    only("docker podman", "-a -q -n= -f --all --format= --filter= --tail= --since= --no-trunc").verbs("ps,images,logs,inspect,info,image ls,volume ls,network ls,compose ps,compose logs,compose config"),
    only("kubectl", "-n= -o= -l= -A -c= --namespace= --output= --all-namespaces --tail=").verbs("get,describe,logs,config current-context"),
    only("gh", GH_QUERY).verbs("pr view,pr list,pr diff,pr checks,pr status,issue view,issue list,issue status,run view,run list,repo view,release view,release list,workflow list,search,api"),
];
