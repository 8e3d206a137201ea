//! Enums that are written as keywords, in flags and in scene files alike.

/// One variant of a [`Keyword`] enum.
#[derive(Clone, Copy, Debug)]
pub struct Variant<T> {
    /// The value.
    pub value: T,
    /// The keyword, in lower case.
    pub name: &'static str,
    /// The variant's doc comment, for help text. It may be empty.
    pub description: &'static str,
}

/// An enum with a keyword for each variant. [`keyword_enum!`](crate::keyword_enum) implements it, so that the command
/// line, scene files and the JSON Schema share one definition.
pub trait Keyword: Copy + PartialEq + Send + Sync + 'static {
    /// Every variant, in declaration order.
    const VARIANTS: &'static [Variant<Self>];

    /// Finds the variant whose keyword is `name`, ignoring ASCII case.
    fn from_keyword(name: &str) -> Option<Self> {
        Self::VARIANTS.iter().find(|variant| variant.name.eq_ignore_ascii_case(name)).map(|variant| variant.value)
    }
}

/// Defines an enum, whose variants are written `Variant = "keyword"`, and implements [`Keyword`] and
/// [`Archive`](crate::archive::Archive) for it.
#[macro_export]
macro_rules! keyword_enum {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident {
            $(#[doc = $description:literal] $(#[$variant_attribute:meta])* $variant:ident = $keyword:literal,)+
        }
    ) => {
        $(#[$attribute])*
        #[derive($crate::archive::Archive)]
        $visibility enum $name {
            $(#[doc = $description] $(#[$variant_attribute])* $variant,)+
        }

        impl $crate::keyword::Keyword for $name {
            const VARIANTS: &'static [$crate::keyword::Variant<Self>] = &[$($crate::keyword::Variant {
                value: Self::$variant,
                name: $keyword,
                description: $description.trim_ascii(),
            },)+];
        }
    };
}
