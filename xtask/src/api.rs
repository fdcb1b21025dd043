//! The promised Rust API, listed from the crates' documentation, so that no change to it goes unseen.

use std::error::Error;
use std::path::{Path, PathBuf};

use reglet_tests::tools::{files_under, repository_root};

use crate::Outcome;
use crate::process::{cargo, finish, library_crates, target_folder};

/// Traits that follow from others, or from how a type happens to be made.
const INCIDENTAL: [&str; 7] = [
    "Freeze",
    "RefUnwindSafe",
    "ReservedValue",
    "StructuralPartialEq",
    "Unpin",
    "UnsafeUnpin",
    "UnwindSafe",
];

/// Rewrites the stored lists.
pub fn record() -> Outcome {
    lists()?.into_iter().try_for_each(|(path, list)| Ok(std::fs::write(path, list)?))
}

/// Fails if the documentation has a warning, or if the API is not the stored one.
pub fn check() -> Outcome {
    for (path, list) in lists()? {
        if std::fs::read_to_string(&path).ok() != Some(list) {
            return Err(format!(
                "the API differs from {}: run `cargo xtask api`, and see that the list only grows",
                path.display()
            )
            .into());
        }
    }
    Ok(())
}

fn lists() -> Result<Vec<(PathBuf, String)>, Box<dyn Error>> {
    let mut doc = cargo(&["doc", "--no-deps", "--lib", "--all-features"]);
    doc.args(library_crates()?.iter().map(|name| format!("--package={name}")));
    finish(doc.env("RUSTDOCFLAGS", "-D warnings"))?;
    let list = |name: String| {
        let pages = target_folder().join("doc").join(name.replace('-', "_"));
        Ok((repository_root().join(format!("tests/api/{name}.txt")), list_of(&pages)?))
    };
    library_crates()?.into_iter().map(list).collect()
}

fn list_of(pages: &Path) -> Result<String, Box<dyn Error>> {
    let mut list = String::new();
    for path in files_under(pages, &["html"]) {
        let lines = declarations(&std::fs::read_to_string(&path)?);
        if !lines.is_empty() {
            let page = path.strip_prefix(pages)?.with_extension("");
            list += &format!("{}\n    {}\n", page.display(), lines.join("\n    "));
        }
    }
    Ok(list)
}

/// What one page declares: its item, that item's own methods, and its traits.
fn declarations(page: &str) -> Vec<String> {
    const TRAITS: [&str; 2] = ["trait-implementations", "synthetic-implementations"];
    let item = between(page, "<pre class=\"rust item-decl\">", "</pre>").flat_map(lines_of_item);
    let mut lines: Vec<String> = item.collect();
    lines.extend(between(page, "<dt id=\"reexport.", "</dt>").map(|tag| text(&format!("<{tag}"))));
    let mut traits = Vec::new();
    for section in page.split("<h2 id=\"").skip(1) {
        let is = |name: &str| section.split('"').next() == Some(name);
        if is("implementations") {
            lines.extend(between(section, "<h4 class=\"code-header\">", "</h4>").map(text));
        } else if TRAITS.into_iter().any(is) {
            let headers = between(section, "<h3 class=\"code-header\">", "</h3>").map(text);
            traits.extend(headers.filter_map(|header| promised_trait(&header)));
        }
    }
    traits.sort();
    lines.extend((!traits.is_empty()).then(|| format!("impl {}", traits.join(", "))));
    lines
}

/// A struct, an enum or a trait takes a line for each member, and anything else one in all.
fn lines_of_item(html: &str) -> Vec<String> {
    let html = html.replace("</div>", " ");
    if !html.contains("{\n") {
        return vec![text(&html)];
    }
    let without_toggle = html
        .split("<summary")
        .map(|part| part.split_once("</summary>").map_or(part, |(_, after)| after));
    let lines = without_toggle.collect::<String>().lines().map(text).collect::<Vec<_>>();
    lines.into_iter().filter(|line| !line.is_empty()).collect()
}

/// The trait in `impl<…> Trait for Type`, unless it is incidental or denied.
fn promised_trait(header: &str) -> Option<String> {
    let (before, _) = header.split_once(" for ")?;
    let generics_end = if before.starts_with("impl<") { "> " } else { " " };
    let name = before.split_once(generics_end)?.1;
    (!name.starts_with('!') && !INCIDENTAL.contains(&name)).then(|| name.into())
}

fn between<'a>(html: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = &'a str> {
    html.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
}

/// The text of some HTML, on one line.
fn text(html: &str) -> String {
    let mut parts = html.split('<');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    plain.extend(parts.filter_map(|part| Some(part.split_once('>')?.1)));
    let plain = plain.split_whitespace().collect::<Vec<_>>().join(" ");
    [("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&"), ("( ", "("), (", )", ")"), (" ⓘ", "")]
        .iter()
        .fold(plain, |plain, (from, to)| plain.replace(from, to))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_gives_its_item_its_own_methods_and_its_promised_traits() {
        let page = "<pre class=\"rust item-decl\"><code><div>#[non_exhaustive]</div>pub enum E {\n    \
            A(<a>u8</a>),\n}</code></pre>\
            <h2 id=\"implementations\"><h4 class=\"code-header\">pub fn f(\n  &amp;self,\n)</h4>\
            <h2 id=\"trait-implementations\"><h3 class=\"code-header\">impl <a>Copy</a> for E</h3>\
            <h4 class=\"code-header\">fn clone()</h4>\
            <h2 id=\"synthetic-implementations\"><h3 class=\"code-header\">impl !Sync for E</h3>\
            <h3 class=\"code-header\">impl&lt;'a&gt; Send for E</h3>\
            <h3 class=\"code-header\">impl Unpin for E</h3>\
            <h2 id=\"blanket-implementations\"><h3 class=\"code-header\">impl Any for T</h3>";
        let expected =
            ["#[non_exhaustive] pub enum E {", "A(u8),", "}", "pub fn f(&self)", "impl Copy, Send"];
        assert_eq!(declarations(page), expected);
    }
}
