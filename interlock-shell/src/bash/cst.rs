//! Questions about the grammar's concrete syntax tree.

pub(super) use tree_sitter::Node as Cst;

pub(super) fn children(node: Cst<'_>) -> Vec<Cst<'_>> {
    node.children(&mut node.walk()).collect()
}

/// The children that are neither punctuation, keywords nor comments.
pub(super) fn named(node: Cst<'_>) -> Vec<Cst<'_>> {
    node.named_children(&mut node.walk())
        .filter(|child| child.kind() != "comment")
        .collect()
}

pub(super) fn field<'t>(node: Cst<'t>, name: &str) -> Vec<Cst<'t>> {
    node.children_by_field_name(name, &mut node.walk())
        .collect()
}

pub(super) fn has_token(node: Cst<'_>, token: &str) -> bool {
    children(node).iter().any(|child| child.kind() == token)
}

/// The grammar hangs the redirect of `a && b > f` on the whole list.
pub(super) fn is_redirected_list(node: Cst<'_>) -> bool {
    node.kind() == "redirected_statement" && node.child(0).is_some_and(|body| body.kind() == "list")
}

/// The links of a list or a pipeline add no depth, because they are read without recursion.
pub(super) fn is_deeper_than(root: Cst<'_>, limit: usize) -> bool {
    let mut pending = vec![(root, 0)];
    while let Some((node, depth)) = pending.pop() {
        if depth > limit {
            return true;
        }
        let is_chain = matches!(node.kind(), "list" | "pipeline");
        for child in named(node) {
            let is_link = is_chain && child.kind() == node.kind()
                || is_redirected_list(child)
                || is_redirected_list(node);
            pending.push((child, if is_link { depth } else { depth + 1 }));
        }
    }
    false
}
