#!/usr/bin/env bash
# Stores corpora and models with the release, from invented reviews, and what they write.
# Usage: make.sh CHECKOUT, where CHECKOUT holds the release as `git archive 5e903e4` gives it.
set -euo pipefail
export PYTHONPATH="$1"
cd "$(dirname "$0")"
tiny=(--set hidden=16 --set embedding=16 --set reply_tokens=20 --set batch_size=8 --set learning_rate=0.04 --set patience=30)

echo app_id,rating,review,reply >reviews.csv
for part in alarm timer widget backup; do
    for when in "today" "at night" "on my tablet" "after the update" "at work" "on the train" "again" "every time"; do
        echo "clock,1,the $part is broken $when,Sorry! Please reset the $part in the settings."
        echo "clock,5,i love to use the $part $when,We are glad that you like the $part."
    done
done >>reviews.csv
python -m evalkit prepare reviews.csv --out corpus
rm reviews.csv
for system in aarsynth rnet; do
    python -m evalkit train corpus --system $system --epochs 30 "${tiny[@]}" --out $system
    rm $system/resume.safetensors
done
python -m evalkit generate corpus --system aarsynth --system rnet --system ir-response --raw --out outputs.csv

echo user_id,item_id,rating,review >reviews.csv
for user in 1 2 3 4 5 6 7 8; do
    for item in cable strap tuner stand pedal; do
        echo "$user,$item,$((user % 2 * 4 + 1)),The $item is $( ((user % 2)) && echo great || echo awful). I bought $user for my band."
    done
done >>reviews.csv
python -m evalkit prepare reviews.csv --task review --aspects 2 --out product-corpus
rm reviews.csv
tiny=(--set hidden=4 --set embedding=4 --set attribute=2 --set batch_size=8)
systems=()
for system in coarse-to-fine gc2s attr2seq expansionnet transnets leakgan; do
    python -m evalkit train product-corpus --system $system --epochs 3 "${tiny[@]}" --out $system
    rm $system/resume.safetensors
    systems+=(--system $system)
done
python -m evalkit generate product-corpus "${systems[@]}" --out product-outputs.csv
