//! The derive macro of the `Archive` trait.
//!
//! Programs use it through `alberti::archive`.

mod field;

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Fields, Result, parse_macro_input, parse_quote};

use crate::field::ArchivedField;

/// Implements `Archive` for a struct or an enum. Each type parameter must implement it too. The generated code refers
/// to `::alberti_core`, so the crate must depend on `alberti-core`.
///
/// | Attribute of a field | Effect |
/// | --- | --- |
/// | `#[archive(skip)]` | The field is not written, and is restored with `Default`. |
/// | `#[archive(skip, default = function)]` | The field is not written, and is restored by calling `function`. |
/// | `#[archive(with = Codec)]` | The field is written and read by `Codec`, which implements `FieldCodec`. |
#[proc_macro_derive(Archive, attributes(archive))]
pub fn derive_archive(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand_impl(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// The generated code for a struct or for one variant of an enum.
struct Constructor {
    /// Binds each written field by reference.
    pattern: TokenStream,
    write_statements: TokenStream,
    read_expression: TokenStream,
    layout_functions: Vec<TokenStream>,
}

impl Constructor {
    /// Expands the `fields` of the struct or variant `path`, and adds the names of the written ones to `name_hasher`.
    fn new(path: &TokenStream, fields: &Fields, name_hasher: &mut DefaultHasher) -> Result<Self> {
        let fields = fields.iter().zip(fields.members()).enumerate();
        let fields = fields.map(|(index, (field, member))| ArchivedField::parse(field, member, index));
        let fields = fields.collect::<Result<Vec<_>>>()?;
        let written_fields = || fields.iter().filter(|field| field.is_written());
        let bindings = written_fields().map(ArchivedField::expand_binding);
        let pattern = quote!(#path { #(#bindings,)* .. });
        pattern.to_string().hash(name_hasher);
        let initializers = fields.iter().map(ArchivedField::expand_initializer);
        Ok(Self {
            pattern,
            write_statements: written_fields().map(ArchivedField::expand_write).collect(),
            read_expression: quote!(#path { #(#initializers),* }),
            layout_functions: written_fields().map(ArchivedField::expand_layout_function).collect(),
        })
    }
}

fn expand_impl(mut input: DeriveInput) -> Result<TokenStream> {
    let name = &input.ident;
    let mut name_hasher = DefaultHasher::new();
    name.to_string().hash(&mut name_hasher);
    let (mut write_arms, mut layout_functions) = (Vec::new(), Vec::new());
    let read_body = match &input.data {
        Data::Struct(data) => {
            let Constructor { pattern, write_statements, read_expression, layout_functions: functions } =
                Constructor::new(&quote!(Self), &data.fields, &mut name_hasher)?;
            write_arms.push(quote!(#pattern => { #write_statements }));
            layout_functions = functions;
            quote!(::core::result::Result::Ok(#read_expression))
        }
        Data::Enum(data) => {
            let mut read_arms = Vec::new();
            for (index, variant) in data.variants.iter().enumerate() {
                let tag = u8::try_from(index)
                    .map_err(|_| Error::new_spanned(variant, "`Archive` supports at most 256 variants"))?;
                let variant_name = &variant.ident;
                let Constructor { pattern, write_statements, read_expression, layout_functions: functions } =
                    Constructor::new(&quote!(Self::#variant_name), &variant.fields, &mut name_hasher)?;
                write_arms.push(quote!(#pattern => { writer.write_tag(#tag); #write_statements }));
                read_arms.push(quote!(#tag => ::core::result::Result::Ok(#read_expression),));
                layout_functions.extend(functions);
            }
            quote!(match reader.read_tag()? {
                #(#read_arms)*
                tag => ::core::result::Result::Err(reader.create_tag_error(tag)),
            })
        }
        Data::Union(_) => return Err(Error::new_spanned(name, "`Archive` cannot be derived for a union")),
    };
    let name_hash = name_hasher.finish();

    let module = quote!(::alberti_core::archive);
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#module::Archive));
    }
    let (impl_generics, type_generics, where_clause) = input.generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        impl #impl_generics #module::Archive for #name #type_generics #where_clause {
            fn write_archive(&self, writer: &mut #module::Writer) {
                match *self { #(#write_arms)* }
            }

            fn read_archive(reader: &mut #module::Reader<'_>) -> ::alberti_core::Result<Self> {
                #read_body
            }

            fn describe_layout(layout: &mut #module::Layout) {
                layout.add_composite(::core::any::type_name::<Self>(), #name_hash, &[#(#layout_functions),*]);
            }
        }
    })
}
