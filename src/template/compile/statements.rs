//! Lowers statements.

use minijinja::machinery::ast::{self, Expr, Spanned, Stmt};
use minijinja::machinery::{Instruction, Span};

use super::Unit;
use super::emitter::{Emitter, Open};
use super::expressions::{FILTERED, extent};
use crate::diagnostic::Result;
use crate::template::runtime::Op;
use crate::template::values;

/// Flags of [`Instruction::PushLoop`].
const WITH_LOOP_VARIABLE: u8 = 1;
const RECURSIVE: u8 = 2;

impl<'s> Emitter<'s, '_> {
    /// Compiles a macro, or the body of a call block, which `captures` the names around it.
    pub fn definition(mut self, definition: &ast::Macro<'s>, captures: bool) -> Result<Unit<'s>> {
        let mut names: Vec<_> = (definition.args.iter())
            .filter_map(|parameter| match parameter {
                Expr::Var(variable) => Some(variable.id),
                _ => None,
            })
            .collect();
        let parameters = names.len();
        // Defaults run left to right in the macro's own frame, so one can use an earlier parameter.
        for (index, default) in (parameters - definition.defaults.len()..).zip(&definition.defaults)
        {
            self.produce(Op::IsOmitted(index));
            let given = self.jump(Instruction::JumpIfFalse);
            self.expression(default);
            self.add(Instruction::StoreLocal(names[index]));
            self.land(given);
        }
        self.statements(&definition.body)?;

        for name in ["varargs", "kwargs", "caller"] {
            if self.reads.contains(&name) && !names.contains(&name) {
                names.push(name);
            }
        }
        let implicit = names.len() - parameters;
        if captures {
            self.reads.sort_unstable();
            self.reads.dedup();
            self.reads.retain(|name| !names.contains(name));
            names.append(&mut self.reads);
        }
        Ok(self.finish(names, parameters, implicit))
    }

    pub fn statements(&mut self, statements: &[Stmt<'s>]) -> Result<()> {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Stmt<'s>) -> Result<()> {
        match statement {
            Stmt::Template(template) => self.statements(&template.children)?,
            Stmt::EmitRaw(text) => {
                let range = text.span().start_offset..text.span().end_offset;
                self.blame(range.clone());
                self.perform(Op::Text(range));
            }
            Stmt::EmitExpr(print) => {
                self.expression(&print.expr);
                self.print(print.span(), super::literal::is_constant(&print.expr));
            }
            Stmt::IfCond(branch) => {
                self.expression(&branch.expr);
                let otherwise = self.jump(Instruction::JumpIfFalse);
                self.statements(&branch.true_body)?;
                let end = self.jump(Instruction::Jump);
                self.land(otherwise);
                self.statements(&branch.false_body)?;
                self.land(end);
            }
            Stmt::ForLoop(each) => self.for_loop(each)?,
            Stmt::Continue(jump) => self.leave_turn(jump.span(), false)?,
            Stmt::Break(jump) => self.leave_turn(jump.span(), true)?,
            Stmt::Set(set) => {
                self.expression(&set.expr);
                self.assign(&set.target);
            }
            Stmt::SetBlock(set) => {
                self.capture(&set.body, set.filter.as_ref())?;
                self.assign(&set.target);
            }
            Stmt::FilterBlock(block) => {
                self.capture(&block.body, Some(&block.filter))?;
                self.print(block.span(), false);
            }
            Stmt::WithBlock(with) => {
                with.assignments.iter().for_each(|(_, value)| self.expression(value));
                self.scoped(with.assignments.iter().rev().map(|(target, _)| target), &with.body)?;
            }
            Stmt::Do(statement) => {
                self.call(&statement.call, None);
                self.add(Instruction::DiscardTop);
            }
            Stmt::CallBlock(block) => {
                let body =
                    Emitter::new(self.source, self.units).definition(&block.macro_decl, true)?;
                self.reads.extend(&body.names[body.parameters + body.implicit..]);
                self.units.push(body);
                self.call(&block.call, Some(self.units.len() - 1));
                self.print(block.span(), false);
            }
            // dbt renames a macro that is defined inside a template, so nothing can call it.
            Stmt::Macro(_) => {}
            Stmt::Block(block) => self.scoped([], &block.body)?,
            Stmt::AutoEscape(block) => self.scoped([], &block.body)?,
            Stmt::Import(tag) => self.load(tag.span()),
            Stmt::FromImport(tag) => self.load(tag.span()),
            Stmt::Extends(tag) => self.load(tag.span()),
            Stmt::Include(tag) => self.load(tag.span()),
        }
        Ok(())
    }

    /// A tag that loads another template fails, as in dbt, but only if it is reached.
    fn load(&mut self, span: Span) {
        self.blame(span.start_offset..span.end_offset);
        self.perform(Op::Compute(|_| bail!("dbt templates cannot load other templates")));
    }

    /// Prints the value on top of the stack on behalf of the tag that holds `span`.
    fn print(&mut self, span: Span, constant: bool) {
        let before = self.source.code.get(..span.start_offset as usize).unwrap_or_default();
        let tag = before
            .rfind('{')
            .map_or(0, |brace| brace - usize::from(before[..brace].ends_with('{')));
        self.blame(span.start_offset..span.end_offset);
        self.transform(Op::Print { tag: tag as u32, constant });
        self.add(Instruction::DiscardTop);
    }

    /// Pops the top of the stack into `target`.
    fn assign(&mut self, target: &Expr<'s>) {
        match target {
            Expr::Var(variable) => _ = self.add(Instruction::StoreLocal(variable.id)),
            Expr::List(targets) => {
                self.blame(extent(target));
                self.transform(Op::Unpack(targets.items.len()));
                self.add(Instruction::UnpackList(targets.items.len()));
                targets.items.iter().for_each(|target| self.assign(target));
            }
            Expr::GetAttr(attribute) => {
                self.begin(Op::Compute(|it| values::set_attribute(&it[1], &it[2], &it[0])));
                self.add(Instruction::Swap);
                self.expression(&attribute.expr);
                self.constant(attribute.name);
                self.blame(extent(target));
                self.apply(3);
                self.add(Instruction::DiscardTop);
            }
            _ => unreachable!("the parser allows no other target"),
        }
    }

    /// Runs `body` with locals of its own, after popping a value into each of `targets`.
    fn scoped<'e>(
        &mut self,
        targets: impl IntoIterator<Item = &'e Expr<'s>>,
        body: &[Stmt<'s>],
    ) -> Result<()>
    where
        's: 'e,
    {
        self.add(Instruction::PushWith);
        self.open.push(Open::Scope);
        targets.into_iter().for_each(|target| self.assign(target));
        self.statements(body)?;
        self.open.pop();
        self.add(Instruction::PopFrame);
        Ok(())
    }

    /// Pushes the output of `body`, passed through `filter`.
    fn capture(&mut self, body: &[Stmt<'s>], filter: Option<&Expr<'s>>) -> Result<()> {
        self.perform(Op::BeginCapture);
        self.open.push(Open::Capture);
        self.scoped([], body)?;
        self.open.pop();
        self.produce(Op::EndCapture);
        if let Some(filter) = filter {
            self.add(Instruction::StoreLocal(FILTERED));
            self.expression(filter);
        }
        Ok(())
    }

    fn for_loop(&mut self, each: &Spanned<ast::ForLoop<'s>>) -> Result<()> {
        self.expression(&each.iter);
        self.blame(extent(&each.iter));
        self.transform(Op::Compute(|it| values::loop_items(&it[0])));

        // Jinja tests each item just before its turn, so the body can affect the condition. But
        // `loop` and `else` must not see rejected items, so for them the items are sifted first.
        let mut condition = each.filter_expr.as_ref();
        if (!each.else_body.is_empty() || self.code(each.span()).contains("loop"))
            && let Some(condition) = condition.take()
        {
            self.sift(&each.target, condition);
        }
        let empty = (!each.else_body.is_empty()).then(|| {
            self.add(Instruction::DupTop);
            self.transform(Op::Compute(|it| Ok(values::iterate(&it[0])?.next().is_some().into())));
            self.jump(Instruction::JumpIfFalse)
        });

        let recursive = if each.recursive { RECURSIVE } else { 0 };
        self.add(Instruction::PushLoop(WITH_LOOP_VARIABLE | recursive));
        let next_turn = self.jump(Instruction::Iterate);
        self.perform(Op::Poll);
        self.assign(&each.target);
        if let Some(condition) = condition {
            self.expression(condition);
            self.add(Instruction::JumpIfFalse(next_turn));
        }
        self.open.push(Open::Loop { next_turn, breaks: Vec::new() });
        self.statements(&each.body)?;
        self.add(Instruction::Jump(next_turn));
        self.land(next_turn);
        if let Some(Open::Loop { breaks, .. }) = self.open.pop() {
            breaks.into_iter().for_each(|jump| self.land(jump));
        }
        self.add(Instruction::PopLoopFrame);

        if let Some(empty) = empty {
            let end = self.jump(Instruction::Jump);
            self.land(empty);
            self.add(Instruction::DiscardTop);
            self.scoped([], &each.else_body)?;
            self.land(end);
        }
        Ok(())
    }

    /// Replaces the iterable on top of the stack with those of its items that meet `condition`.
    /// They pile up on the stack, under their count.
    fn sift(&mut self, target: &Expr<'s>, condition: &Expr<'s>) {
        self.transform(Op::COLLECT);
        self.constant(0);
        self.add(Instruction::Swap);
        self.add(Instruction::PushLoop(0));
        let next_turn = self.jump(Instruction::Iterate);
        self.perform(Op::Poll);
        self.add(Instruction::DupTop);
        self.assign(target);
        self.expression(condition);
        let rejected = self.jump(Instruction::JumpIfFalse);
        self.add(Instruction::Swap);
        self.constant(1);
        self.add(Instruction::Add);
        self.add(Instruction::Jump(next_turn));
        self.land(rejected);
        self.add(Instruction::DiscardTop);
        self.add(Instruction::Jump(next_turn));
        self.land(next_turn);
        self.add(Instruction::PopLoopFrame);
        self.add(Instruction::BuildList(None));
    }

    /// `continue`, or `break` if the loop is `finished`.
    fn leave_turn(&mut self, span: Span, finished: bool) -> Result<()> {
        for depth in (0..self.open.len()).rev() {
            match self.open[depth] {
                Open::Scope => _ = self.add(Instruction::PopFrame),
                Open::Capture => self.perform(Op::EndCapture),
                Open::Loop { next_turn, .. } => {
                    let jump = self.add(Instruction::Jump(next_turn));
                    if finished && let Open::Loop { breaks, .. } = &mut self.open[depth] {
                        breaks.push(jump);
                    }
                    return Ok(());
                }
            }
        }
        Err(self.error(span, "invalid Jinja: `break` and `continue` belong inside a loop"))
    }
}
