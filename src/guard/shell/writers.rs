//! Programs that write the files which their arguments name. Each lists its literal targets, and
//! all but `tee` and `mkdir` are an objection whenever they write.

use super::options::{Flags, Parsed};
use super::programs::{by_table, unknown};
use super::words::Word;
use super::{ReadOnly, Shell, listed, quote, scripts};

#[derive(Clone, Copy)]
enum Targets {
    All,
    /// The last operand, or the directory given with `-t`.
    Destination,
    /// The first operand is a mode or an owner.
    AfterFirst,
}

const WRITERS: &[(&str, &str, Targets)] = &[
    ("rm rmdir unlink", "", Targets::All),
    ("shred", "-n= -s=", Targets::All),
    ("mkfifo", "-m= --mode=", Targets::All),
    ("touch", "-d= -r= -t= --date= --reference=", Targets::All),
    ("truncate", "-s= -r= --size= --reference=", Targets::All),
    ("mv", "-t= -S= --target-directory= --suffix=", Targets::All),
    ("cp ln link", "-t= -S= --target-directory= --suffix=", Targets::Destination),
    (
        "install",
        "-t= -S= -m= -o= -g= --target-directory= --mode= --owner= --group=",
        Targets::Destination,
    ),
    ("chmod chown chgrp", "--reference=", Targets::AfterFirst),
];

const SED: Flags = Flags::except(
    "-f --file -i -I --in-place",
    "-e= --expression= -f= --file= -l= --line-length= -i? -n -E -r -s -z -u",
);

const CURL: Flags = Flags::only(
    "-s -S -L -f -i -I -v -k -g -N -4 -6 -# -H= -A= -m= -u= -r= -e= -X= -o= -D= -w= --silent --show-error --location --fail \
     --fail-with-body --include --head --verbose --insecure --compressed --globoff --no-progress-meter --http1.1 --http2 --header= \
     --user-agent= --max-time= --connect-timeout= --retry= --max-redirs= --range= --request= --output= --dump-header= --write-out= --noproxy=",
);

impl Shell<'_> {
    /// `None` if `name` is not one of these programs.
    pub(super) fn writer(&mut self, name: &str, args: &[Word]) -> Option<ReadOnly> {
        let parse = |known| Flags::except("", known).parse(name, args);
        Some(match name {
            "tee" => {
                let parsed = Flags::only("-a -i -p --append --ignore-interrupts").parse(name, args);
                parsed.operands.iter().for_each(|target| self.write(target));
                parsed.verdict()
            }
            "mkdir" => {
                let parsed = Flags::only("-p -v -m= --parents --verbose --mode=").parse(name, args);
                parsed.operands.iter().for_each(|target| self.write(target));
                parsed.verdict()
            }
            "sed" | "gsed" => self.sed(args),
            "curl" => self.curl(args),
            "dd" => {
                let outputs: Vec<Word> = args
                    .iter()
                    .filter(|arg| arg.text.starts_with("of="))
                    .map(|arg| arg.tail(3))
                    .collect();
                let reads = |arg: &Word| {
                    !arg.many
                        && arg
                            .text
                            .split_once('=')
                            .is_some_and(|(key, _)| listed("if bs count skip status", key))
                };
                if args.iter().all(reads) { Ok(()) } else { self.changes(name, &outputs) }
            }
            "perl" | "ruby" => {
                let parsed = parse("-e= -E= -i? -I= -M? -m? -F?");
                let script = usize::from(!parsed.has("-e -E")).min(parsed.operands.len());
                if parsed.has("-i") {
                    self.changes(name, &parsed.operands[script..])
                } else {
                    Err(unknown(name, args))
                }
            }
            "sort" => match parse("-o= --output= -k= -t= -S= -T=").values("-o --output").last() {
                Some(output) => self.changes("sort -o", std::slice::from_ref(output)),
                None => by_table(name, args),
            },
            "uniq" => match parse("-f= -s= -w=").operands.get(1) {
                Some(output) => self.changes("uniq INPUT OUTPUT", std::slice::from_ref(output)),
                None => by_table(name, args),
            },
            _ => {
                let &(_, known, targets) = WRITERS.iter().find(|entry| listed(entry.0, name))?;
                let parsed = parse(known);
                let removed: Vec<_> =
                    removed(name, &parsed).iter().filter_map(|word| self.resolve(word)).collect();
                self.found.removes.extend(removed);
                self.changes(name, &targets.of(name, &parsed))
            }
        })
    }

    fn changes(&mut self, call: &str, targets: &[Word]) -> ReadOnly {
        let why = format!(
            "{} changes files; describe the change instead, and leave it to a building step.",
            quote(call)
        );
        self.object(why.clone());
        targets.iter().filter(|target| !target.is("")).for_each(|target| self.write(target));
        Err(why)
    }

    fn sed(&mut self, args: &[Word]) -> ReadOnly {
        let parsed = SED.parse("sed", args);
        let mut scripts: Vec<&Word> = parsed.values("-e --expression").collect();
        // BSD's `-i ''` gives the suffix as a word of its own.
        let in_place =
            parsed.has("-i -I --i --in --in- --in-p --in-pl --in-pla --in-plac --in-place");
        let mut operands = parsed.operands.iter().skip_while(|operand| in_place && operand.is(""));
        if !parsed.has("-e --expression -f --file") {
            scripts.extend(operands.next());
        }
        if in_place {
            return self.changes("sed -i", &operands.cloned().collect::<Vec<_>>());
        }
        const READING: Flags = Flags::only(
            "-e= --expression= -n -E -r -s -z -u --quiet --silent --regexp-extended --separate --null-data --unbuffered --posix --sandbox --version --help",
        );
        READING.parse("sed", args).verdict()?;
        scripts::sed(&scripts)
    }

    fn curl(&mut self, args: &[Word]) -> ReadOnly {
        let parsed = CURL.parse("curl", args);
        let kept = parsed
            .values("-o --output -D --dump-header")
            .filter(|output| !output.is("-") && !output.is("/dev/null"));
        let outputs: Vec<Word> = kept.cloned().collect();
        if !outputs.is_empty() {
            return self.changes("curl -o", &outputs);
        }
        let gets =
            parsed.values("-X --request").all(|method| method.is("GET") || method.is("HEAD"));
        let prints = parsed.values("-w --write-out").all(|format| {
            format.literal().is_some_and(|text| !text.contains("%output") && !text.starts_with('@'))
        });
        let web = parsed.operands.iter().all(|url| {
            url.text.split_once("://").is_none_or(|(scheme, _)| listed("http https", scheme))
        });
        if !(gets && prints && web) {
            return Err(
                "This `curl` may change something; make a plain HTTP GET that prints its answer."
                    .into(),
            );
        }
        parsed.verdict()
    }
}

fn removed<'a>(name: &str, parsed: &'a Parsed) -> &'a [Word] {
    match (name, &parsed.operands[..]) {
        ("rm", all) => all,
        ("mv", all) if parsed.has("-t --target-directory") => all,
        ("mv", [sources @ .., _]) => sources,
        _ => &[],
    }
}

impl Targets {
    fn of(self, name: &str, parsed: &Parsed) -> Vec<Word> {
        let operands = &parsed.operands[..];
        let directory: Vec<Word> =
            parsed.values("-t --target-directory").filter(|_| name != "touch").cloned().collect();
        match (self, operands) {
            (Self::All, _) => [operands, &directory].concat(),
            (Self::Destination, _) if name == "install" && parsed.has("-d --directory") => {
                operands.to_vec()
            }
            (Self::Destination, _) if !directory.is_empty() => directory,
            (Self::Destination, [only]) if name == "ln" => {
                vec![only.tail(only.text.rfind('/').map_or(0, |at| at + 1))]
            }
            (Self::Destination, _) => operands.last().cloned().into_iter().collect(),
            // `chmod -x FILE` gives its mode as a flag.
            (Self::AfterFirst, _) => operands
                .iter()
                .skip(usize::from(!parsed.has("--reference -x -w -r")))
                .cloned()
                .collect(),
        }
    }
}
