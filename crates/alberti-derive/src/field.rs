//! A field's `#[archive]` attribute, and the code that is generated for the field.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::{Error, Field, Member, Path, Result, Type};

pub struct ArchivedField {
    member: Member,
    /// The variable that refers to the field while it is written.
    variable: Ident,
    encoding: Encoding,
}

enum Encoding {
    /// The qualified path of the trait implementation that writes and reads the field.
    Written(TokenStream),
    /// The function that restores the field.
    Skipped(TokenStream),
}

impl ArchivedField {
    /// Parses the attributes of `field`, which is at `index` in its struct or variant.
    pub fn parse(field: &Field, member: Member, index: usize) -> Result<Self> {
        let (mut is_skipped, mut default, mut codec) = (false, None::<Path>, None::<Type>);
        for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("archive")) {
            attribute.parse_nested_meta(|meta| {
                match meta.path.get_ident().map(Ident::to_string).as_deref() {
                    Some("skip") => is_skipped = true,
                    Some("default") => default = Some(meta.value()?.parse()?),
                    Some("with") => codec = Some(meta.value()?.parse()?),
                    _ => return Err(meta.error("expected `skip`, `default` or `with`")),
                }
                Ok(())
            })?;
        }
        let (field_type, module) = (&field.ty, quote!(::alberti_core::archive));
        let encoding = match (is_skipped, default, codec) {
            (false, None, None) => Encoding::Written(quote!(<#field_type as #module::Archive>)),
            (false, None, Some(codec)) => Encoding::Written(quote!(<#codec as #module::FieldCodec<#field_type>>)),
            (true, None, None) => Encoding::Skipped(quote!(::core::default::Default::default)),
            (true, Some(function), None) => Encoding::Skipped(quote!(#function)),
            (false, Some(_), _) => return Err(Error::new_spanned(field, "`default` requires `skip`")),
            (true, _, Some(_)) => return Err(Error::new_spanned(field, "`with` conflicts with `skip`")),
        };
        Ok(Self { member, variable: format_ident!("field_{index}"), encoding })
    }

    pub fn is_written(&self) -> bool {
        matches!(self.encoding, Encoding::Written(_))
    }

    /// Expands to the field's part of a struct pattern.
    pub fn expand_binding(&self) -> TokenStream {
        let Self { member, variable, .. } = self;
        quote!(#member: ref #variable)
    }

    /// Expands to the statement that writes the field, or to nothing if it is skipped.
    pub fn expand_write(&self) -> TokenStream {
        let Self { variable, encoding: Encoding::Written(implementation), .. } = self else { return quote!() };
        quote!(#implementation::write_archive(#variable, writer);)
    }

    /// Expands to the field's part of a struct expression.
    pub fn expand_initializer(&self) -> TokenStream {
        let member = &self.member;
        match &self.encoding {
            Encoding::Written(implementation) => quote!(#member: #implementation::read_archive(reader)?),
            Encoding::Skipped(function) => quote!(#member: #function()),
        }
    }

    /// Expands to the path of the function that describes the field's layout, or to nothing if it is skipped.
    pub fn expand_layout_function(&self) -> TokenStream {
        let Encoding::Written(implementation) = &self.encoding else { return quote!() };
        quote!(#implementation::describe_layout)
    }
}
