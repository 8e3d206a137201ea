//! The macro that defines a desc, so that each key is declared once for validation, TOML and the JSON Schema.

/// Defines a struct, and implements [`Check`](super::rules::Check) and [`Table`](crate::scene::toml::Table) for it.
///
/// - `field: Type as Rule` selects a rule from [`rules`](super::rules), which also applies inside an `Option`, a list
///   or a map. A field's doc comment is its description in the JSON Schema.
/// - `#[key = "name"]` renames a field in TOML and in paths. `#[required = true]` makes its absence an error.
/// - `#[validate = method]` names the method that checks the relations between fields, once each field is valid.
/// - Fields after `;` are not keys.
macro_rules! define_desc {
    (
        $(#[doc = $struct_doc:literal])+
        $(#[validate = $check_relations:ident])?
        pub struct $name:ident {
            $(
                $(#[doc = $doc:literal])+
                $(#[key = $key:literal])?
                $(#[required = $is_required:literal])?
                pub $field:ident: $type:ty $(as $rule:ident)?,
            )+
            $(; $(#[doc = $extra_doc:literal])+ pub $extra_field:ident: $extra_type:ty,)?
        }
    ) => {
        $(#[doc = $struct_doc])+
        #[derive(Clone, Debug, Default, PartialEq, $crate::archive::Archive)]
        pub struct $name {
            $($(#[doc = $doc])+ pub $field: $type,)+
            $($(#[doc = $extra_doc])+ pub $extra_field: $extra_type,)?
        }

        const _: () = {
            use $crate::scene::desc::table::select_first;
            use $crate::scene::desc::{DescError, rules};
            use $crate::scene::toml::{Key, Table, TableWriter, TomlValue, read_value};

            impl $name {
                /// Checks that each number is finite and in range, and that each field that is set applies. Names and
                /// files are resolved only when a scene is built. Allocates nothing on success.
                pub fn validate(&self) -> Result<(), DescError> {
                    $(<$type as rules::Check$(<rules::$rule>)?>::check(&self.$field)
                        .map_err(|error| error.in_field(select_first!($($key,)? stringify!($field))))?;)+
                    $(self.$check_relations()?;)?
                    Ok(())
                }
            }

            /// Reads the table of the scene format from any self-describing format, without validating it.
            impl<'de> serde::Deserialize<'de> for $name {
                fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    <Self as TomlValue>::read(deserializer)
                }
            }

            impl rules::Check for $name {
                fn check(&self) -> Result<(), DescError> {
                    self.validate()
                }
            }

            impl Table for $name {
                const DESCRIPTION: &str = concat!($($struct_doc),+);
                const NAMES: &[&str] = &[$(select_first!($($key,)? stringify!($field))),+];
                const KEYS: &[Key] = &[$(Key {
                    description: concat!($($doc),+),
                    is_required: select_first!($($is_required,)? false),
                    get_schema: <$type as TomlValue$(<rules::$rule>)?>::get_schema,
                }),+];

                fn read_key<'de, A: serde::de::MapAccess<'de>>(
                    &mut self,
                    name: &str,
                    map: &mut A,
                ) -> Result<(), A::Error> {
                    $(if name == select_first!($($key,)? stringify!($field)) {
                        self.$field = read_value::<select_first!($(rules::$rule,)? ()), _, _>(map)?;
                    })+
                    Ok(())
                }

                fn write_keys(&self, writer: &mut TableWriter) -> Result<(), DescError> {
                    $(if select_first!($($is_required,)? self.$field != <$type>::default()) {
                        let name = select_first!($($key,)? stringify!($field));
                        writer.write_key::<select_first!($(rules::$rule,)? ()), _>(name, &self.$field)?;
                    })+
                    Ok(())
                }
            }
        };
    };
}
pub(super) use define_desc;

/// Expands to its first argument, which gives an optional macro argument a default.
macro_rules! select_first {
    (rules::$rule:ident, ()) => {
        rules::$rule
    };
    (()) => {
        ()
    };
    ($first:expr $(, $default:expr)?) => {
        $first
    };
}
pub(super) use select_first;
